"""The checks can fail: each passes a true sample, and names the fault in a spoiled one."""

import pytest

from tests.conformance import graph, openapi
from tests.conformance.observer import Observer
from tests.replay.support import story

REPO = "/repos/acme/api"
STATUSES = f"{REPO}/statuses/{'a' * 40}"
QUERY = """query ($number: Int!) { repository(owner: "acme", name: "api") {
    pullRequest(number: $number) { state author { ... on Bot { databaseId } } } } }"""


@pytest.mark.parametrize(
    ("request_", "fault"),
    [
        (("POST", STATUSES, {}, {"state": "success", "description": None}), None),
        (("GET", f"{REPO}/commits/feature/x/statuses", {"per_page": "100"}, None), None),
        (("POST", STATUSES, {}, {"state": "green"}), "request $.state"),
        (("POST", STATUSES, {}, {"context": "c"}), '"state" is a required property'),
        (("POST", STATUSES, {}, {"state": "success", "url": "u"}), "unknown key url"),
        (("PUT", STATUSES, {}, {"state": "success"}), "no such route"),
        (("GET", f"{REPO}/pulls", {"state": "merged"}, None), "parameter state"),
        (("GET", f"{REPO}/activity", {"page": "2"}, None), "unknown parameter page"),
        (("GET", f"{REPO}/pulls/one", {}, None), "parameter pull_number"),
        (("GET", f"{REPO}/pulls", {}, {"state": "open"}), "takes no body"),
        (("GET", "/teams/1/members", {}, None), "deprecated"),
    ],
)
def test_rest_requests(request_, fault):
    assert [fault in found for found in openapi.request_faults(*request_)] == ([True] if fault else [])


def test_a_route_for_people_is_refused_to_an_app():
    assert list(openapi.request_faults("GET", "/user", {}, None, by_app=True)) == [
        "GET /user: not open to GitHub Apps"
    ]


@pytest.mark.parametrize(
    ("status", "reply", "fault"),
    [
        (200, {"sha": "a", "merged": True, "message": "m"}, None),
        (409, {"message": "moved"}, None),
        (200, {"sha": None, "merged": True, "message": "m"}, "$.sha"),
        (200, {"sha": "a", "message": "m"}, '"merged" is a required property'),
        (201, {}, "not a status of this route"),
    ],
)
def test_rest_replies(status, reply, fault):
    found = openapi.reply_faults("PUT", f"{REPO}/pulls/1/merge", status, reply)
    assert [fault in each for each in found] == ([True] if fault else [])


@pytest.mark.parametrize(
    ("query", "variables", "fault"),
    [
        (QUERY, {"number": 1}, None),
        (QUERY, {"number": "one"}, "$number"),
        (QUERY.replace("state", "mood"), {"number": 1}, "Cannot query field 'mood'"),
        (QUERY.replace("state", "databaseId"), {"number": 1}, "deprecated"),
        (QUERY[:-1], {"number": 1}, "Syntax Error"),
    ],
)
def test_graphql_queries(query, variables, fault):
    assert [fault in found for found in graph.query_faults(query, variables)] == ([True] if fault else [])


@pytest.mark.parametrize(
    ("pull", "fault"),
    [
        ({"state": "OPEN", "author": {"databaseId": 2**40}}, None),
        ({"state": "OPEN", "author": None}, None),
        ({"state": "open", "author": None}, "pullRequest.state"),
        ({"state": None, "author": None}, "non-nullable"),
        ({"state": "OPEN"}, "pullRequest.author"),
        ({"state": "OPEN", "author": {"login": "x"}}, "pullRequest.author"),
        ({"state": "OPEN", "author": None, "title": "t"}, "not asked for"),
    ],
)
def test_graphql_replies(pull, fault):
    found = graph.reply_faults(QUERY, {"number": 1}, {"data": {"repository": {"pullRequest": pull}}})
    assert [fault in each for each in found] == ([True] if fault else [])


async def test_the_observer_sees_the_bot_s_traffic_and_finds_what_is_spoiled(conformance):
    async with story() as rig:
        observer = Observer(rig.sandbox)
        await rig.play("extends: _ready.yml")
    assert observer.faults() == []
    assert len(conformance) == 1, "the fixture watches every sandbox"
    conformance.clear()

    status = next(it for it in observer.exchanges if it.route.endswith("/statuses/{sha}"))
    status.body["state"], status.reply["created_at"] = "green", 0
    opened = next(it for it in observer.deliveries if it.event == "pull_request")
    opened.body = opened.body.replace(b'"state":"open"', b'"state":"ajar"')
    assert [fault.partition(":")[0] for fault in observer.faults()] == [
        "POST /repos/{owner}/{repo}/statuses/{sha} 201 $.created_at",
        "POST /repos/{owner}/{repo}/statuses/{sha} request $.state",
        "webhook pull_request.opened $.pull_request.state",
    ]
