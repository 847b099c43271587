"""Rate limits, faults and the request log."""

import asyncio

import aiohttp
import pytest

from bot.sandbox.clock import ManualClock
from bot.sandbox.server import Sandbox

COMMENT = ("POST", "~/issues/1/comments", {"body": "Hello"})
QUERY = {"query": '{ repository(owner: "acme", name: "api") { pullRequest(number: 1) { headRefOid } } }'}


async def graphql(hub):
    return await hub.call("POST", hub.sandbox.graphql_url, QUERY)


@pytest.mark.parametrize("status", [403, 429])
async def test_the_primary_limit_is_per_installation_and_per_hour(hub, status):
    hub.limits.core, hub.limits.status = 2, status
    replies = [await hub.call("GET", "~") for _ in range(3)]
    assert [(it.status, it.headers["x-ratelimit-remaining"]) for it in replies] == [
        (200, "1"),
        (200, "0"),
        (status, "0"),
    ]
    assert await hub.status_of("GET", "~", token=(await hub.mint()).body["token"]) == status
    assert (await hub.get("/rate_limit"))["resources"]["core"]["used"] == 2
    assert "errors" not in (await graphql(hub)).body
    await hub.get("~", token=hub.admin)
    hub.clock.now = int(replies[2].headers["x-ratelimit-reset"])
    await hub.get("~", token=(await hub.mint()).body["token"])


async def test_the_limit_grows_with_the_installation_and_is_off_on_enterprise_server(hub):
    assert (await hub.get("/rate_limit"))["rate"]["limit"] == 5000
    for total, limit in ((21, 6050), (200, 12_500)):
        while len(members := hub.repo.owner.members) < total:
            hub.world.add_user(f"person-{len(members)}", "acme")
        assert (await hub.get("/rate_limit"))["rate"]["limit"] == limit
    hub.limits.enabled, hub.limits.core = False, 0
    reply = await hub.call("GET", "~")
    assert (reply.status, "x-ratelimit-limit" in reply.headers) == (200, False)


async def test_graphql_runs_out_under_http_200(hub):
    hub.limits.graphql = 1
    await graphql(hub)
    reply = await graphql(hub)
    assert (reply.status, reply.body["errors"][0]["type"]) == (200, "RATE_LIMITED")
    assert (reply.headers["x-ratelimit-resource"], reply.headers["x-ratelimit-remaining"]) == ("graphql", "0")


async def test_a_304_is_free_but_the_tag_belongs_to_one_token(hub):
    first = await hub.call("GET", "~/pulls")
    condition = {"If-None-Match": first.headers["etag"]}
    again = await hub.call("GET", "~/pulls", headers=condition)
    assert (again.status, again.headers["x-ratelimit-used"]) == (304, first.headers["x-ratelimit-used"])
    await hub.get("~/pulls", headers=condition, token=(await hub.mint()).body["token"])
    hub.commit()
    await hub.get("~/pulls", headers=condition)


async def test_secondary_points_are_per_endpoint_and_a_write_costs_five(hub):
    hub.limits.endpoint_points = 10
    write = ("POST", f"~/statuses/{hub.head}", {"state": "success"})
    assert [await hub.status_of(*write) for _ in range(3)] == [201, 201, 403]
    await hub.get("~")
    hub.clock.advance(45)
    assert (await hub.call(*write)).headers["retry-after"] == "15"
    hub.clock.advance(15)
    assert await hub.status_of(*write) == 201


async def test_content_creation_is_limited_by_minute_and_hour(hub):
    hub.limits.content_per_minute, hub.limits.content_per_hour = 2, 3
    assert [await hub.status_of(*COMMENT) for _ in range(3)] == [201, 201, 403]
    hub.clock.advance(60)
    assert await hub.status_of(*COMMENT) == 201
    assert (await hub.call(*COMMENT)).headers["retry-after"] == "3540"


async def test_too_many_requests_at_once(hub):
    hub.limits.concurrent, nested = 1, []

    async def second_request():
        nested.append(await hub.status_of("GET", "~/pulls"))

    hub.faults.before("/branches", second_request)
    await hub.get("~/branches")
    assert nested == [403]


@pytest.mark.parametrize(("fault", "status"), [(502, 502), ("timeout", 504), ("secondary_limit", 403)])
async def test_an_injected_fault_hits_the_chosen_request_and_has_no_effect(hub, fault, status):
    hub.faults.inject(fault, "POST .*/comments", skip=1)
    assert [await hub.status_of(*COMMENT) for _ in range(3)] == [201, status, 201]
    assert len(hub.pull.comments) == 2


@pytest.mark.parametrize(("fault", "comments"), [("lost_reply", 1), ("disconnect", 0)])
async def test_a_broken_connection_hides_whether_the_write_happened(hub, fault, comments):
    hub.faults.inject(fault, "/comments")
    with pytest.raises(aiohttp.ClientConnectionError):
        await hub.call(*COMMENT)
    assert len(hub.pull.comments) == comments


async def test_graphql_can_fail_under_http_200(hub):
    hub.faults.inject("graphql_error", "/graphql")
    reply = await graphql(hub)
    assert (reply.status, reply.body["data"], len(reply.body["errors"])) == (200, None, 1)


async def test_random_faults_follow_their_seed(hub):
    await hub.get("~")
    runs = []
    for _ in range(2):
        hub.faults.clear()
        hub.faults.at_random(0.3, seed=1, faults=[500, 503])
        runs.append([await hub.status_of("GET", "~") for _ in range(20)])
    assert runs[0] == runs[1]
    assert set(runs[0]) == {200, 500, 503}
    with pytest.raises(ValueError, match="lost_reply"):
        hub.faults.inject("lost")


async def test_a_push_can_land_between_two_reads(hub):
    hub.faults.after("/pulls/1", hub.commit)
    assert [(await hub.get("~/pulls/1"))["head"]["sha"] for _ in "12"] == [hub.head, hub.pull.head_sha]
    assert hub.pull.head_sha != hub.head


async def test_reads_can_lag_behind_their_webhook(hub):
    with hub.faults.lagging(reads=2):
        head = hub.commit()
    assert (await hub.payload("pull_request.synchronize"))["after"] == head
    assert await hub.status_of(*COMMENT) == 201
    assert (await graphql(hub)).body["data"]["repository"]["pullRequest"]["headRefOid"] == hub.head
    assert [(await hub.get("~/commits/work"))["sha"] for _ in "12"] == [hub.head, head]
    assert len(hub.pull.comments) == 1


async def test_latency_keeps_requests_in_flight(hub):
    await hub.get("~")
    hub.faults.latency, hub.limits.concurrent = 0.4, 2
    assert sorted(await asyncio.gather(*(hub.status_of("GET", "~") for _ in range(3)))) == [200, 200, 403]


async def test_the_log_says_who_asked_what_and_holds_no_credentials(hub):
    await hub.call(*COMMENT)
    await graphql(hub)
    await hub.get("~/pulls?state=all", token=hub.admin)
    installation, log = f"installation:{hub.installation.id}", hub.sandbox.requests
    assert [(it.identity, it.kind, it.route, it.status) for it in log] == [
        ("app:gate[bot]", "token", "/app/installations/{installation_id}/access_tokens", 201),
        (installation, "write", "/repos/{owner}/{repo}/issues/{issue_number}/comments", 201),
        (installation, "read", "/graphql", 200),
        ("user:cora", "read", "/repos/{owner}/{repo}/pulls", 200),
    ]
    assert (log[1].body, log[3].path, log[3].query) == (COMMENT[2], "/repos/acme/api/pulls", {"state": "all"})
    assert not any("authorization" in it.headers for it in log)


@pytest.mark.parametrize(("data", "status"), [(b"{", 400), (b"\xff", 400), (b"[1]", 400), (b"{}", 422)])
async def test_a_malformed_body_is_refused(hub, data, status):
    assert await hub.status_of(*COMMENT[:2], data=data) == status


async def test_a_bug_is_not_left_looking_like_an_outage():
    with pytest.raises(ZeroDivisionError):
        async with Sandbox(ManualClock()) as sandbox, aiohttp.ClientSession() as session:
            sandbox.faults.before("", lambda: 1 / 0)
            await session.get(f"{sandbox.api_url}/rate_limit")
