import asyncio

import aiohttp
import pytest
from aiohttp import web

from bot.github import transport
from bot.github.errors import GitHubError, NotFound, Refused, Unavailable
from bot.github.urls import graphql_url_for, web_url_for

COMMENTS = "/repos/{owner}/{repo}/issues/{number}/comments"
PULL = {"owner": "acme", "repo": "api", "number": 1}


async def hang_up(request):
    request.transport.close()
    return web.Response()


async def test_rest_and_graphql_go_to_the_enterprise_host_with_the_api_version(hub, github):
    await github.get("/rate_limit")
    await github.graphql("{ viewer { login } }")
    assert [each.path for each in hub.requests] == ["/api/v3/rate_limit", "/api/graphql"]
    assert {each.headers["X-GitHub-Api-Version"] for each in hub.requests} == {"2022-11-28"}


@pytest.mark.parametrize(
    ("api", "graphql", "site"),
    [
        ("https://api.github.com", "https://api.github.com/graphql", "https://github.com"),
        ("https://api.acme.ghe.com/", "https://api.acme.ghe.com/graphql", "https://acme.ghe.com"),
        ("https://api.corp.test/api/v3", "https://api.corp.test/api/graphql", "https://api.corp.test"),
    ],
)
def test_the_rest_url_implies_the_others(api, graphql, site):
    assert (graphql_url_for(api), web_url_for(api)) == (graphql, site)


async def test_values_stay_values(hub, github):
    await github.get(
        "/r/{repo}/{+path}{?ref,page,all}", repo="a/b", path="d/e f?#%41", ref="x&y", page=0, all=True
    )
    assert hub.requests[0].path == "/api/v3/r/a%2Fb/d/e%20f%3F%23%2541?ref=x%26y&page=0&all=true"


async def test_a_path_cannot_climb_and_a_value_cannot_be_forgotten(hub, github):
    with pytest.raises(NotFound):
        await github.get("/contents/{+path}", path="a/../../other")
    with pytest.raises(TypeError, match="needs a value for repo"):
        await github.get("/repos/{owner}/{repo}", owner="acme")
    assert hub.requests == []


@pytest.mark.parametrize(
    "failure",
    [
        lambda: web.Response(status=520, body=b"\xff\xfe"),
        lambda: web.Response(text="<h1>Sign in to the proxy</h1>", content_type="text/html"),
        lambda: web.Response(text='[{"id": 1', content_type="application/json"),
        lambda: web.Response(status=200),
        lambda: hang_up,
    ],
)
async def test_a_read_survives_a_glitch(hub, github, failure):
    hub.answers.append(failure())
    hub.answer(200, [1])
    assert await github.get("/things") == [1]


async def test_a_read_gives_up_after_three_tries(hub, github):
    hub.answer(502, times=9)
    with pytest.raises(Unavailable, match="502") as raised:
        await github.get("/things")
    assert (len(hub.requests), raised.value.retry_at) == (3, hub.now + 5)


async def test_an_outage_that_names_its_end_is_not_retried(hub, github):
    hub.answer(503, retry_after=120)
    with pytest.raises(Unavailable) as raised:
        await github.get("/things")
    assert (len(hub.requests), raised.value.retry_at) == (1, hub.now + 120)


async def test_silence_times_out(hub, github, monkeypatch):
    await github.get("/things")
    monkeypatch.setattr(transport, "TIMEOUT", aiohttp.ClientTimeout(total=0.02))
    hub.answers.extend([lambda request: asyncio.Event().wait()] * 3)
    with pytest.raises(Unavailable, match="no answer"):
        await github.get("/things")


async def test_a_closed_port_is_unavailable(hub, github):
    await hub.server.close()
    with pytest.raises(Unavailable, match="cannot reach"):
        await github.get("/things")


@pytest.mark.parametrize("failure", [lambda: web.Response(status=502), lambda: hang_up])
@pytest.mark.parametrize(
    "write",
    [
        lambda github: github.post(COMMENTS, {"body": "x"}, **PULL),
        lambda github: github.put("/merge", {}, repeatable=False),
        lambda github: github.graphql("# Joins the queue.\nmutation { enqueue }"),
        lambda github: github.graphql("fragment F on X { id } mutation { enqueue { ...F } }"),
    ],
)
async def test_a_write_that_may_have_been_applied_is_sent_once(hub, github, write, failure):
    hub.answers.append(failure())
    with pytest.raises(Unavailable):
        await write(github)
    assert len(hub.requests) == 1


async def test_a_repeatable_post_is_resent(hub, github):
    hub.answer(502)
    hub.answer(201, {"id": 4})
    assert await github.post("/statuses", {}, repeatable=True) == {"id": 4}


@pytest.mark.parametrize("status", [301, 307])
async def test_a_write_follows_a_rename_with_its_method_and_body(hub, github, status):
    hub.answer(status, location=f"{hub.url}/v3/repositories/9/issues/1/comments")
    await github.post(COMMENTS, {"body": "x"}, **PULL)
    last = hub.requests[-1]
    assert (last.method, last.path) == ("POST", "/api/v3/repositories/9/issues/1/comments")
    assert last.body == b'{"body":"x"}'


async def test_redirects_end(hub, github):
    hub.answer(301, location="/api/v3/things", times=9)
    with pytest.raises(GitHubError, match="keeps redirecting"):
        await github.get("/things")


async def test_pages_are_followed_to_the_end(hub, github):
    hub.answer(200, {"runs": [1, 2]}, link=f'<{hub.url}/v3/runs?cursor=a%3D>; rel="next"')
    hub.answer(200, {"runs": [3]})
    assert [run async for run in github.pages("/runs{?name}", "runs", name="a&b")] == [1, 2, 3]
    assert [each.path for each in hub.requests] == [
        "/api/v3/runs?name=a%26b&per_page=100",
        "/api/v3/runs?cursor=a%3D",
    ]


async def test_an_object_is_not_taken_for_a_list(hub, github):
    hub.answer(200, {"runs": [1]})
    with pytest.raises(GitHubError, match="no list"):
        await anext(github.pages("/runs"))


@pytest.mark.parametrize(
    ("status", "header", "form"), [(200, "link", '<{}>; rel="next"'), (302, "location", "{}")]
)
async def test_the_token_never_follows_a_link_to_another_host(
    hub, github, aiohttp_server, status, header, form
):
    visits = []

    async def visited(request):
        visits.append(request)
        return web.json_response([])

    other = web.Application()
    other.router.add_get("/", visited)
    hub.answer(status, [], **{header: form.format((await aiohttp_server(other)).make_url("/"))})
    with pytest.raises(GitHubError, match="another host"):
        await anext(github.pages("/things"))
    assert visits == []


async def test_refusals_name_their_cause_and_are_not_retried(hub, github):
    hub.answer(
        422, {"message": "Validation Failed", "errors": [{"field": "body", "code": "missing"}, "too long"]}
    )
    hub.answer(404, {"message": "Not Found"})
    with pytest.raises(Refused, match=r"Validation Failed \(body missing; too long\)") as raised:
        await github.patch("/comment", {})
    with pytest.raises(NotFound, match="GET /api/v3/things"):
        await github.get("/things")
    assert (raised.value.status, len(hub.requests)) == (422, 2)


async def test_raw_bytes_are_not_decoded(hub, github):
    hub.answers.append(web.Response(body=b"\xff\x00"))
    assert await github.raw("/blob") == b"\xff\x00"
    assert "raw" in hub.requests[0].headers["Accept"]


async def test_graphql_returns_answers_about_one_field_with_the_data(hub, github):
    error = {"type": "NOT_FOUND", "path": ["a"], "message": "Could not resolve to a Repository 'rate limit'"}
    hub.answer(200, {"data": {"a": None, "b": 1}, "errors": [error]})
    reply = await github.graphql("query { a b }")
    assert (reply.data, reply.errors) == ({"a": None, "b": 1}, [error])


@pytest.mark.parametrize(
    "body",
    [
        {"data": None, "errors": [{"message": "Something went wrong while executing your query."}]},
        {"errors": [{"message": "Something went wrong while executing your query."}]},
        {
            "data": {"a": None},
            "errors": [{"type": "RESOURCE_LIMITS_EXCEEDED", "path": ["a"], "message": "x"}],
        },
        {"data": {"a": None}, "errors": [{"type": "NOT_YET_INVENTED", "path": ["a"], "message": "x"}]},
        {"data": None},
        [],
    ],
)
async def test_graphql_data_that_may_be_incomplete_is_never_returned(hub, github, body):
    hub.answer(200, body, times=3)
    with pytest.raises(Unavailable):
        await github.graphql("query { a }")
    assert len(hub.requests) == 3


async def test_an_invalid_query_is_refused_at_once(hub, github):
    hub.answer(
        200, {"errors": [{"message": "Field 'a' doesn't exist", "locations": [], "path": ["query", "a"]}]}
    )
    with pytest.raises(Refused, match="doesn't exist"):
        await github.graphql("query { a }")
    assert len(hub.requests) == 1


async def test_the_observer_sees_each_request_by_its_template(hub, github):
    hub.answer(502)
    hub.budget(4000)
    await github.get("/repos/{owner}/{repo}/pulls{?state}", owner="acme", repo="api", state="open")
    assert [(e.installation, e.endpoint, e.status, e.remaining) for e in hub.exchanges] == [
        (0, "POST /app/installations/{installation_id}/access_tokens", 201, None),
        (1, "GET /repos/{owner}/{repo}/pulls", 502, None),
        (1, "GET /repos/{owner}/{repo}/pulls", 200, 4000),
    ]
