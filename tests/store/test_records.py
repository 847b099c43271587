import msgspec
import pytest

from bot.github.budget import Allowance
from bot.store import records as records_module
from bot.store.budgets import SharedBudgets
from bot.store.records import Put, Record
from bot.store.store import Store


class Value(msgspec.Struct, frozen=True):
    text: str


@pytest.fixture
def now():
    return [100.0]


@pytest.fixture
async def store(database_url, now):
    async with Store(database_url, lambda: now[0]) as store:
        yield store


async def listed(store, installation=1, **filters):
    return [record.key for record in await store.records.list(installation, "kind", Value, **filters)]


async def test_the_last_put_holds_and_stays_in_its_installation(store):
    odd = Value("'; DROP TABLE records; \0 é %s")
    await store.records.put(Put(1, "kind", "k", Value("old"), tag="old"), Put(2**40, "kind", "k", odd))
    await store.records.put(Put(1, "kind", "k", Value("newer")), Put(1, "kind", "k", Value("newest")))
    assert await store.records.get(1, "kind", "k", Value) == Value("newest")
    assert await store.records.get(2, "kind", "k", Value) is None
    assert await listed(store, tag="old") == []
    everything = await store.records.list(None, "kind", Value)
    assert everything == [Record(1, "k", Value("newest")), Record(2**40, "k", odd)]


async def test_prefixes_are_literal_and_pages_miss_nothing(store, monkeypatch):
    monkeypatch.setattr(records_module, "PAGE", 2)
    names = ["A_b", "a%", "a/1", "a/é", "a0", "a_b", "axb"]
    await store.records.put(*(Put(n, "kind", key, Value(""), key[-1]) for key in names for n in (1, 2)))
    assert await listed(store) == names
    assert await listed(store, None) == names * 2
    assert await listed(store, prefix="a/") == ["a/1", "a/é"]
    assert await listed(store, prefix="a_") == ["a_b"]
    assert await listed(store, prefix="a", tag="b") == ["a_b", "axb"]


async def test_delete_prune_and_forget_take_only_what_they_name(store, now):
    await store.records.put(
        *(Put(n, k, key, Value("")) for n in (1, 2) for k in ("kind", "x") for key in "abc")
    )
    await store.records.delete(1, "kind", "a")
    await store.records.delete(1, "x")
    assert await listed(store, None) == ["b", "c", "a", "b", "c"]

    now[0] = 200
    await store.records.put(Put(1, "kind", "b", Value("")), Put(2, "kind", "c", Value("")))
    await store.records.prune("kind", before=150)
    assert await listed(store, None) == ["b", "c"]
    assert [record.installation for record in await store.records.list(None, "x", Value)] == [2, 2, 2]

    await store.records.forget(1)
    assert await listed(store, None) == ["c"]


async def test_processes_learn_the_latest_rate_limits_from_each_other(store, now):
    one, other = (SharedBudgets(store.database, lambda: now[0]) for _ in range(2))
    newer, pause = Allowance(5000, 10, reset=500, seen_at=99), Allowance(0, 0, reset=160, seen_at=98)
    one.put(7, "core", newer)
    other.put(7, "core", Allowance(5000, 4000, reset=500, seen_at=90))
    other.put(7, "pause", pause)
    for budgets in (one, other, one):
        await budgets.exchange()
    assert one.allowances == other.allowances == {(7, "core"): newer, (7, "pause"): pause}

    now[0] = 200
    restarted = SharedBudgets(store.database, lambda: now[0])
    await restarted.exchange()
    assert restarted.allowances == {(7, "core"): newer}
