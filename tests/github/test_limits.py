import asyncio
import heapq
from contextlib import AsyncExitStack

import pytest

from bot.github.budget import Allowance, MemoryBudgets
from bot.github.errors import RateLimited, Refused
from bot.github.pacing import Pacer

SECONDARY = {"message": "You have exceeded a secondary rate limit."}
STATUS = "POST /repos/{owner}/{repo}/statuses/{sha}"
COMMENT = "POST /repos/{owner}/{repo}/issues/{number}/comments"


async def wait_for(hub, call):
    """Seconds until the call may be tried again; 0 if it went through."""
    try:
        await call
    except RateLimited as limited:
        return limited.retry_at - hub.now
    return 0


@pytest.mark.parametrize(
    ("remaining", "waits"),
    [(2001, [0, 0, 0]), (2000, [0, 0, 1800]), (500, [0, 1800, 1800]), (0, [1800, 1800, 1800])],
)
async def test_each_priority_leaves_its_reserve(hub, github, remaining, waits):
    hub.budget(remaining)
    await github.get("/things")
    priorities = ("urgent", "normal", "background")
    assert [await wait_for(hub, github.at(each).get("/things")) for each in priorities] == waits
    assert len(hub.requests) == 1 + waits.count(0)


@pytest.mark.parametrize("status", [403, 429])
async def test_a_spent_budget_stops_only_its_own_calls_until_the_reset(hub, github, status):
    hub.budget(0, status)
    assert await wait_for(hub, github.get("/things")) == 1800
    assert await wait_for(hub, github.graphql("{ a }")) == 0
    assert await wait_for(hub, hub.app.installation(2).get("/things")) == 0
    hub.now += 1800
    assert await wait_for(hub, github.get("/things")) == 0


async def test_graphql_reports_its_limit_under_200(hub, github):
    hub.budget(0, body={"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]})
    assert await wait_for(hub, github.graphql("{ a }")) == 1800
    assert await wait_for(hub, github.get("/things")) == 0


@pytest.mark.parametrize("status", [403, 429])
async def test_retry_after_pauses_everything(hub, github, status):
    hub.answer(status, SECONDARY, retry_after=37)
    assert await wait_for(hub, github.get("/things")) == 37
    assert await wait_for(hub, github.at("urgent").graphql("{ a }")) == 37
    assert len(hub.requests) == 1


async def test_an_unstated_pause_grows_until_things_are_quiet(hub, github):
    pauses = []
    for quiet in (0, 0, 0, 0, 0, 300, 0):
        hub.answer(403, SECONDARY)
        pauses.append(await wait_for(hub, github.get("/things")))
        hub.now += pauses[-1] + quiet
    assert pauses == [60, 120, 240, 480, 960, 960, 60]


async def test_calls_in_flight_together_earn_one_pause(hub, github):
    hub.answer(403, SECONDARY, times=8)
    assert set(await asyncio.gather(*(wait_for(hub, github.get("/things")) for _ in range(8)))) == {60}


async def test_commenting_too_fast_is_a_limit_but_a_missing_permission_is_not(hub, github):
    hub.budget(4000, 403, {"message": "Resource not accessible by integration"})
    with pytest.raises(Refused):
        await github.get("/things")
    hub.answer(422, {"message": "Validation Failed", "errors": [{"message": "was submitted too quickly"}]})
    assert await wait_for(hub, github.post("/comments", {})) == 60


async def test_what_another_process_learnt_holds_here(hub):
    budgets = MemoryBudgets()
    budgets.put(1, "core", Allowance(5000, 0, hub.now + 90, seen_at=hub.now))
    budgets.put(1, "core", Allowance(5000, 4000, hub.now + 90, seen_at=hub.now - 1))
    assert await wait_for(hub, hub.new_app(budgets=budgets).installation(1).get("/things")) == 90
    assert hub.mints == hub.requests == []


async def test_the_client_paces_new_comments_across_repositories(hub, github):
    template = COMMENT.removeprefix("POST ")
    calls = (github.post(template, {}, owner="acme", repo=f"r{n}", number=n) for n in range(73))
    assert [await wait_for(hub, call) for call in calls] == [0] * 72 + [60]


def burst(pacer, endpoint, priority, resource="core", writes=True):
    for sent in range(10_000):
        try:
            pacer.spend(resource, endpoint, writes=writes, priority=priority)
        except RateLimited:
            return sent
    raise AssertionError("never paced")


def test_bursts_pass_up_to_the_limits_and_urgent_calls_keep_headroom():
    pacer = Pacer(MemoryBudgets(), lambda: 0)
    assert [burst(pacer, STATUS, each) for each in ("background", "normal", "urgent")] == [90, 72, 18]
    assert burst(pacer, "GET /things", "urgent", writes=False) == 900
    assert burst(pacer, "POST /graphql", "urgent", "graphql", writes=False) == 2000


def test_comments_keep_to_the_minute_and_the_hour():
    now = 0
    pacer = Pacer(MemoryBudgets(), lambda: now)
    sent = {}
    for minute in range(61):
        now = minute * 60
        sent[minute] = burst(pacer, COMMENT, "urgent")
    assert {minute: count for minute, count in sent.items() if count} == {
        **dict.fromkeys(range(6), 80),
        6: 20,
        60: 80,
    }


def test_a_crowd_that_is_turned_away_comes_back_in_turns():
    now, visits, due = 0, 0, [0] * 900
    pacer = Pacer(MemoryBudgets(), lambda: now)
    while due:
        now, visits = heapq.heappop(due), visits + 1
        try:
            pacer.spend("core", STATUS, writes=True, priority="background")
        except RateLimited as limited:
            heapq.heappush(due, limited.retry_at)
    assert visits < 2 * 900
    assert now <= 11 * 60  # 90 a minute allow no less than 9


def test_processes_divide_the_secondary_limits():
    budgets = MemoryBudgets()
    budgets.processes = 3
    assert burst(Pacer(budgets, lambda: 0), STATUS, "urgent") == 60


async def test_the_most_urgent_waiter_goes_first_and_a_cancelled_one_frees_its_place():
    pacer, order = Pacer(MemoryBudgets(), lambda: 0), []

    async def request(priority):
        async with pacer.slot(priority):
            order.append(priority)

    async with AsyncExitStack() as running:
        for _ in range(100):
            await running.enter_async_context(pacer.slot("urgent"))
        waiting = [
            asyncio.create_task(request(each)) for each in ("background", "normal", "urgent", "urgent")
        ]
        await asyncio.sleep(0)
        waiting.pop().cancel()
        assert order == []
    await asyncio.gather(*waiting)
    assert order == ["urgent", "normal", "background"]
    async with asyncio.timeout(5), AsyncExitStack() as running:
        for _ in range(100):
            await running.enter_async_context(pacer.slot("urgent"))
