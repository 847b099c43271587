import asyncio

import msgspec
import pytest
import sqlalchemy as sa

from bot.store import notes, tables
from bot.store.inbox import URGENT, Delivery, Signal, Subject, Unstorable, Wake
from bot.store.records import Put
from bot.store.store import Store

SUBJECT = Subject(1, "toy", "a")


class Mark(msgspec.Struct):
    pass


@pytest.fixture
async def store(database_url):
    async with Store(database_url) as store:
        yield store


async def rows(store, table):
    return await store.database.read(lambda connection: connection.execute(sa.select(table)).all())


async def test_deliveries_that_arrive_together_share_a_commit_and_a_row(store):
    burst = (Delivery(str(n), (Wake(SUBJECT),), (Signal(1, "topic"),)) for n in range(50))
    await asyncio.gather(*map(store.inbox.submit, burst))
    [row] = await rows(store, tables.inbox)
    assert row.generation == len(await rows(store, tables.signals)) == 1  # Each commit adds a generation.


async def test_on_postgres_a_commit_is_one_round_trip(postgres_url):
    statements = []

    def count(_connection, _cursor, statement, _parameters, _context, many):
        statements.append((statement, many))

    async with Store(postgres_url) as store:
        await store.inbox.submit(Delivery("connect", (Wake(SUBJECT),)))
        burst = (
            Delivery(
                str(n), (Wake(SUBJECT, str(n)),), (Signal(1, str(n)),), (Put(1, "kind", str(n), Mark()),)
            )
            for n in range(5)
        )
        sa.event.listen(sa.Engine, "before_cursor_execute", count)
        try:
            await asyncio.gather(*map(store.inbox.submit, burst))
        finally:
            sa.event.remove(sa.Engine, "before_cursor_execute", count)
        assert [many for _, many in statements] == [False]
        assert len(await rows(store, tables.signals)) == len(await rows(store, tables.records)) == 5


async def test_a_connection_that_the_server_has_ended_fails_no_delivery(postgres_url):
    end_the_others = sa.text(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
        " WHERE datname = current_database() AND pid <> pg_backend_pid()"
    )
    async with Store(postgres_url) as store:
        for note in ("before", "after"):
            await store.inbox.submit(Delivery("d", (Wake(SUBJECT, note),)))
            assert any(await store.database.read(lambda connection: list(connection.scalars(end_the_others))))
        [row] = await rows(store, tables.inbox)
        assert notes.unpack(row.notes) == ("before", "after")


async def test_different_wakes_of_one_subject_in_one_commit_all_count_and_keep_their_text(store):
    odd, at = Subject(2**63 - 1, "toy", "%s %(key)s \\u0000 \\'); -- '\"\t é😀"), 4e9 + 1 / 3
    wakes = [Wake(odd, "\0 first", at + 1), Wake(SUBJECT, "other"), Wake(odd, "second", at, "urgent")]
    await asyncio.gather(*(store.inbox.submit(Delivery(str(n), (it,))) for n, it in enumerate(wakes)))
    plain, row = sorted(await rows(store, tables.inbox))
    assert (notes.unpack(plain.notes), plain.wake_at) == (("other",), None)
    assert (Subject(*row[:3]), row.wake_at, row.priority) == (odd, at, URGENT)
    assert (notes.unpack(row.notes), notes.unpack(row.deliveries)) == (("\0 first", "second"), ("0", "2"))


async def test_a_delivery_is_stored_whole_or_not_at_all(store):
    await store.database.write(tables.signals.drop)
    delivery = Delivery("d", (Wake(SUBJECT),), (Signal(1, "topic"),), (Put(1, "kind", "key", Mark()),))
    with pytest.raises(sa.exc.DBAPIError):
        await store.inbox.submit(delivery)
    assert await rows(store, tables.inbox) == await rows(store, tables.records) == []


@pytest.mark.parametrize(
    "bad", [Subject(2**63, "toy", "a"), Subject(1, "toy", "\0"), Subject(1, "toy", "é" * 1001)]
)
async def test_a_bad_delivery_does_not_fail_its_neighbours(store, bad):
    both = (store.inbox.submit(Delivery("d", (Wake(subject),))) for subject in (bad, SUBJECT))
    refused, stored = await asyncio.gather(*both, return_exceptions=True)
    assert isinstance(refused, Unstorable)
    assert stored is None
    assert len(await rows(store, tables.inbox)) == 1


async def test_repeats_never_push_a_note_out_but_a_flood_of_new_ones_does(store):
    async def wake(*texts):
        for text in texts:
            await store.inbox.submit(Delivery("d", (Wake(SUBJECT, text),)))
        [row] = await rows(store, tables.inbox)
        assert len(row.notes) <= notes.NOTES_SIZE
        return notes.unpack(row.notes)

    odd, long = 'a "b"\n\x1e\0 é', "x" * 3000
    assert await wake("x", odd, *[long] * 8) == ("x", odd, long)
    flood = [f"{n}{long}" for n in range(8)]
    assert await wake(*flood) == tuple(flood[-5:])
