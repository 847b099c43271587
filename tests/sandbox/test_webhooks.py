import asyncio
import hashlib
import hmac
import json
from urllib.parse import parse_qs

import pytest

from bot.sandbox import webhooks
from bot.sandbox.shapes import payloads
from tests.sandbox.support import SECRET


def say(hub, *texts):
    for text in texts:
        hub.world.comment(hub.pull, text, by="rita")


async def heard(hub):
    return "".join(payload["comment"]["body"] for _, payload in await hub.events())


async def test_the_raw_body_is_signed_when_there_is_a_secret(hub):
    say(hub, "é")
    await hub.webhooks.flush()
    hub.app.webhook_secret, hub.app.webhook_content_type = None, "form"
    say(hub, "unsigned")
    await hub.webhooks.flush()
    (headers, body), (bare_headers, form) = hub.received
    assert (
        headers["X-Hub-Signature-256"]
        == "sha256=" + hmac.new(SECRET.encode(), body, hashlib.sha256).hexdigest()
    )
    assert "X-Hub-Signature-256" not in bare_headers
    assert json.loads(parse_qs(form.decode())["payload"][0])["comment"]["body"] == "unsigned"


async def test_an_event_needs_both_subscription_and_permission(hub):
    hub.installation.events.remove("push")
    del hub.installation.permissions["issues"]
    hub.commit()
    say(hub, "unheard")
    assert await hub.kinds() == ["pull_request.synchronize"]


async def test_an_oversized_payload_is_not_sent(hub, monkeypatch):
    monkeypatch.setattr(webhooks, "MAX_PAYLOAD", 40_000)
    say(hub, "x" * 40_000, "a")
    assert await heard(hub) == "a"


@pytest.mark.parametrize(("how", "order"), [("deliver", "abc"), ("reverse", "bac"), ("twice", "ababc")])
async def test_held_webhooks_are_released(hub, how, order):
    hub.webhooks.mode = "drop"
    say(hub, "x")
    hub.webhooks.mode = "hold"
    say(hub, "a", "b")
    assert await heard(hub) == ""
    hub.webhooks.release(how)
    say(hub, "c")
    assert await heard(hub) == order


async def test_disturbance_follows_its_seed(hub):
    runs = []
    for _ in range(2):
        hub.webhooks.disturb(seed=3, drop=0.2, repeat=0.2, reorder=0.5)
        say(hub, *"abcdefghijklmnopqrst")
        runs.append(await heard(hub))
    assert runs[0] == runs[1] != "".join(sorted(runs[0]))
    assert len(set(runs[0])) < min(20, len(runs[0]))


async def test_failures_wait_in_the_log_for_three_days_and_keep_their_guid(hub):
    hub.receiver_status = 500
    say(hub, "a")
    assert await heard(hub) == "a"
    hub.webhooks.mode = "fail"
    say(hub, "b")
    hub.webhooks.mode, hub.receiver_status = "send", 202
    assert await heard(hub) == ""

    [newest], [oldest] = await hub.pages("/app/hook/deliveries?per_page=1", token=hub.jwt())
    assert (newest["status_code"], oldest["status_code"]) == (502, 500)
    assert (
        await hub.status_of("POST", f"/app/hook/deliveries/{newest['id']}/attempts", token=hub.jwt()) == 202
    )
    assert await heard(hub) == "b"
    again = (await hub.get("/app/hook/deliveries", token=hub.jwt()))[0]
    assert (again["guid"], again["redelivery"], again["status"]) == (newest["guid"], True, "OK")
    hub.clock.advance(3 * 86400 + 1)
    assert await hub.get("/app/hook/deliveries", token=hub.jwt()) == []


async def test_a_receiver_that_does_not_answer_in_time_has_failed(hub):
    hub.app.webhook_url, hub.webhooks.timeout = f"{hub.sandbox.url}/slow", 0.01
    hub.faults.before("/slow", asyncio.Event().wait)
    say(hub, "a")
    await hub.webhooks.flush()
    assert [attempt.status_code for attempt in hub.webhooks.log] == [0]


async def test_a_push_lists_its_commits_and_paths(hub):
    head = hub.commit({"new": "x"}, start="main", rename={"src/a.py": "src/b.py"})
    push = await hub.payload("push")
    assert (push["before"], push["after"], push["forced"]) == (hub.head, head, True)
    assert [(it["added"], it["removed"]) for it in push["commits"]] == [(["new", "src/b.py"], ["src/a.py"])]


async def test_a_push_lists_only_so_many_commits(hub, monkeypatch):
    monkeypatch.setattr(payloads, "MAX_PUSH_COMMITS", 2)
    head = hub.head
    for _ in range(3):
        head = hub.commit(start=head, push=False)
    hub.world.push(hub.repo, "work", head, by="rita")
    push = await hub.payload("push")
    assert (len(push["commits"]), push["head_commit"]["id"]) == (2, head)


async def test_edits_say_what_changed(hub):
    hub.world.push(hub.repo, "release", hub.base, by="cora")
    hub.world.edit_pull(hub.pull, by="rita", into="release", body="New", draft=True)
    events = dict(await hub.events())
    changes = events["pull_request.edited"]["changes"]
    assert (changes["base"]["ref"], changes["body"]) == ({"from": "main"}, {"from": ""})
    assert events["pull_request.converted_to_draft"]["pull_request"]["draft"]
    assert [event.kind for event in hub.pull.timeline] == ["base_ref_changed", "convert_to_draft"]


async def test_review_states_are_lower_case_in_webhooks_only(hub):
    hub.world.review(hub.pull, by="cora")
    assert (await hub.payload("pull_request_review.submitted"))["review"]["state"] == "approved"
    assert (await hub.get("~/pulls/1/reviews"))[0]["state"] == "APPROVED"


async def test_comments_name_no_head_and_statuses_no_pull_request(hub):
    say(hub, "a")
    payload = await hub.payload("issue_comment.created")
    assert "pull_request" in payload["issue"]
    assert hub.head not in json.dumps(payload)
    for number in range(12):
        hub.world.push(hub.repo, f"copy-{number}", hub.head, by="rita")
    hub.world.set_status(hub.repo, hub.head, "ci")
    payload = await hub.payload("status")
    assert (len(payload["branches"]), "pull_request" in json.dumps(payload)) == (10, False)


async def test_checks_on_a_forks_commit_name_no_pull_request(hub):
    world = hub.world
    fork = world.fork(hub.repo, "stranger")
    forked = world.commit(fork, "fix", by="stranger", write={"x": "1"})
    world.open_pull(hub.repo, "fix", by="stranger", head_repo=fork)
    for sha, numbers in ((hub.head, [1]), (forked, [])):
        world.check(hub.repo, sha, "unit")
        run = (await hub.payload("check_run.completed"))["check_run"]
        assert [pull["number"] for pull in run["pull_requests"]] == numbers
    assert [pull["number"] for pull in await hub.get(f"~/commits/{forked}/pulls")] == [2]


async def test_changes_of_access_are_announced(hub):
    hub.world.set_access(hub.repo, "stranger", "write")
    hub.world.set_access("acme", "cora", "none")
    hub.world.select_repos(hub.installation, [])
    assert await hub.kinds() == [
        "member.added",
        "membership.removed",
        "organization.member_removed",
        "installation_repositories.removed",
    ]
