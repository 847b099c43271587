import pytest

from bot.sandbox.errors import Refusal

MERGE = "~/pulls/1/merge"


def on_main(hub, path):
    return hub.repo.git.read(hub.repo.git.tip("main"), path)


async def merge_as(hub, login, **body):
    return await hub.call("PUT", MERGE, body, token=hub.world.user_token(login))


async def test_base_sha_goes_stale(hub):
    tip = hub.commit({"other": "x"}, "main")
    assert (await hub.get("~/pulls/1"))["base"]["sha"] == hub.base
    head = hub.commit()
    assert (await hub.get("~/pulls/1"))["base"]["sha"] == tip != hub.pull.fork_point
    assert (await hub.get("~/git/ref/pull/1/head"))["object"]["sha"] == head


async def test_updated_at_follows_people_but_not_checks(hub):
    world, pull = hub.world, hub.pull
    hub.open("newer")
    actions = [
        (hub.commit, True),
        (lambda: world.edit_pull(pull, by="rita", body="New"), True),
        (lambda: world.comment(pull, "Hello", by="cora"), True),
        (lambda: world.review(pull, by="cora"), True),
        (lambda: world.check(hub.repo, pull.head_sha, "unit"), False),
        (lambda: world.set_status(hub.repo, pull.head_sha, "ci"), False),
    ]
    for action, moves in actions:
        hub.clock.advance()
        action()
        assert (pull.updated_at == hub.clock()) is moves
    assert [it["number"] for it in await hub.get("~/pulls")] == [2, 1]
    assert [it["number"] for it in await hub.get("~/pulls?sort=updated&direction=desc")] == [1, 2]


async def test_pull_requests_that_github_refuses(hub):
    with pytest.raises(Refusal, match="already exists"):
        hub.world.open_pull(hub.repo, "work", by="cora")
    with pytest.raises(Refusal, match="No commits between"):
        hub.world.open_pull(hub.repo, "main", by="cora", into="work")
    with pytest.raises(Refusal, match="your own pull request"):
        hub.world.review(hub.pull, by="rita")


async def test_a_closed_pull_request_follows_its_branch_only_when_reopened(hub):
    hub.world.close_pull(hub.pull, by="rita")
    head = hub.commit()
    assert hub.pull.head_sha == hub.head
    hub.world.reopen_pull(hub.pull, by="rita")
    assert hub.pull.head_sha == head


async def test_an_approval_can_be_moved_to_a_head_that_nobody_reviewed(hub):
    hub.world.dismiss(hub.world.review(hub.pull, by="olga"), by="cora")
    hub.world.review(hub.pull, by="cora")
    hub.commit({"other": "x"}, "main")
    head = hub.world.update_branch(hub.pull, by="rita", moves_approvals=True)
    reviews = await hub.get("~/pulls/1/reviews")
    assert [(it["state"], it["commit_id"]) for it in reviews] == [("DISMISSED", hub.head), ("APPROVED", head)]
    assert reviews[1]["author_association"] == "CONTRIBUTOR"  # although an administrator


async def test_stale_approvals_are_dismissed_only_when_the_diff_changes(hub):
    rule = {"type": "pull_request", "parameters": {"dismiss_stale_reviews_on_push": True}}
    hub.world.add_ruleset(hub.repo, {"rules": [rule]})
    review = hub.world.review(hub.pull, by="cora")
    hub.commit(message="Empty")
    assert review.state == "APPROVED"
    hub.commit({"src/a.py": "A = 3\n"})
    assert review.state == "DISMISSED"


async def test_comments_and_reactions(hub):
    assert await hub.status_of("POST", "~/issues/1/comments", {"body": "x" * 65_537}) == 422
    created = (await hub.call("POST", "~/issues/1/comments", {"body": "x" * 65_536})).body
    path, edit = f"~/issues/comments/{created['id']}", {"body": "Edited"}
    hub.clock.advance()
    assert await hub.status_of("PATCH", path, edit, token=hub.world.user_token("olga")) == 403
    edited = (await hub.call("PATCH", path, edit, token=hub.world.user_token("rita"))).body
    assert (edited["user"]["login"], edited["updated_at"] > edited["created_at"]) == ("gate[bot]", True)
    assert [await hub.status_of("POST", f"{path}/reactions", {"content": "eyes"}) for _ in "12"] == [201, 200]
    assert [await hub.status_of("DELETE", path) for _ in "12"] == [204, 404]
    assert await hub.kinds() == ["issue_comment.created", "issue_comment.edited", "issue_comment.deleted"]


@pytest.mark.parametrize(("method", "parents", "new"), [("merge", 2, 3), ("squash", 1, 1), ("rebase", 1, 2)])
async def test_merge_methods_and_the_revert_button(hub, method, parents, new):
    head = hub.commit({"second": "2"}, trailers={"Change": "c@1234567"})
    tip, git = hub.commit({"other": "x"}, "main"), hub.repo.git
    merged = (await merge_as(hub, "rita", merge_method=method, sha=head)).body["sha"]
    assert (len(git.commit(merged).parent_ids), len(git.commits(merged, tip))) == (parents, new)
    assert ("Change: c@1234567" in git.commit(merged).message) is (method != "merge")
    assert (await hub.payload("pull_request.closed"))["pull_request"]["merge_commit_sha"] == merged
    assert (on_main(hub, "src/a.py"), on_main(hub, "second")) == (b"A = 2\n", b"2")

    revert = hub.world.revert_pull(hub.pull, by="cora")
    assert (revert.head_ref, revert.body) == ("revert-1-work", "Reverts acme/api#1")
    assert git.commit(hub.world.merge(revert, by="cora")).tree_id == git.commit(tip).tree_id


async def test_merges_that_are_refused(hub):
    assert (await merge_as(hub, "rita", sha=hub.base)).status == 409
    hub.world.edit_pull(hub.pull, by="rita", draft=True)
    assert (await merge_as(hub, "rita")).status == 405
    hub.world.edit_pull(hub.pull, by="rita", draft=False)
    conflicting = hub.commit({"src/a.py": "A = 9\n"}, "main")
    assert (await merge_as(hub, "rita")).status == 405
    undone = hub.commit(branch="main", revert=conflicting)
    assert f"This reverts commit {conflicting}." in hub.repo.git.commit(undone).message
    assert [(await merge_as(hub, "rita")).status for _ in "12"] == [200, 405]


async def test_pushing_the_head_to_the_target_counts_as_a_merge(hub):
    hub.world.push(hub.repo, "main", hub.head, by="cora")
    assert (await hub.get("~/pulls/1"))["merged_by"]["login"] == "cora"


async def test_a_required_context_can_be_pinned_to_an_app(hub):
    hub.world.require_checks(hub.repo, "gate", app_id=hub.app.id, strict=True)
    hub.world.set_status(hub.repo, hub.head, "gate", by="rita")
    assert '"gate" is expected' in (await merge_as(hub, "cora")).body["message"]
    hub.world.set_status(hub.repo, hub.head, "gate", by="gate")
    hub.commit({"other": "x"}, "main")
    assert "not up to date" in (await merge_as(hub, "cora")).body["message"]
    hub.world.set_status(hub.repo, hub.world.update_branch(hub.pull, by="rita"), "gate", by="gate")
    assert (await merge_as(hub, "rita")).status == 200


@pytest.mark.parametrize(
    ("check", "status", "reply"),
    [
        ("skipped", "success", 200),
        ("neutral", "success", 200),
        ("failure", "success", 405),
        ("success", "pending", 405),
    ],
)
async def test_a_check_and_a_status_of_one_name_must_both_pass(hub, check, status, reply):
    hub.world.require_checks(hub.repo, "unit")
    hub.world.check(hub.repo, hub.head, "unit", result=check)
    hub.world.set_status(hub.repo, hub.head, "unit", status, by="rita")
    assert (await merge_as(hub, "rita")).status == reply


async def test_rulesets_are_managed_by_administrators_who_may_bypass_them(hub):
    reviews = {
        "required_approving_review_count": 1,
        "dismiss_stale_reviews_on_push": False,
        "require_code_owner_review": False,
        "require_last_push_approval": False,
        "required_review_thread_resolution": False,
    }
    ruleset = {
        "name": "Reviews",
        "enforcement": "evaluate",
        "conditions": {"ref_name": {"include": ["refs/heads/*"], "exclude": ["refs/heads/work"]}},
        "bypass_actors": [{"actor_type": "RepositoryRole", "actor_id": 5, "bypass_mode": "always"}],
        "rules": [{"type": "pull_request", "parameters": reviews}],
    }
    partial = {"rules": [{"type": "pull_request", "parameters": {"required_approving_review_count": 1}}]}
    assert await hub.status_of("POST", "~/rulesets", ruleset | partial, token=hub.admin) == 422
    assert await hub.status_of("POST", "~/rulesets", ruleset, token=hub.world.user_token("rita")) == 404
    path = f"~/rulesets/{(await hub.call('POST', '~/rulesets', ruleset, token=hub.admin)).body['id']}"
    assert await hub.status_of("POST", "~/rulesets", ruleset, token=hub.admin) == 422
    assert await hub.get("~/rules/branches/main") == []
    await hub.call("PUT", path, {"enforcement": "active"}, token=hub.admin)
    assert [len(await hub.get(f"~/rules/branches/{name}")) for name in ("main", "work", "a/b")] == [1, 0, 0]
    assert "bypass_actors" not in await hub.get(path)
    hub.world.review(hub.pull, by="olga")
    assert [(await merge_as(hub, login)).status for login in ("rita", "cora")] == [405, 200]
    assert await hub.status_of("DELETE", path, token=hub.admin) == 204
    assert await hub.get("~/rulesets") == []


async def test_classic_protection_is_separate_from_rules(hub):
    checks = [{"context": "gate", "app_id": -1}]
    protection = dict.fromkeys(("required_pull_request_reviews", "restrictions")) | {
        "required_status_checks": {"strict": False, "checks": checks},
        "enforce_admins": True,
    }
    assert await hub.status_of("GET", "~/branches/main/protection", token=hub.admin) == 404
    assert await hub.status_of("PUT", "~/branches/main/protection", protection, token=hub.admin) == 200
    assert await hub.get("~/rules/branches/main") == []
    assert (await hub.get("~/branches/main"))["protection"]["required_status_checks"]["checks"] == checks
    assert (await merge_as(hub, "cora")).status == 405
    hub.world.set_status(hub.repo, hub.head, "gate", by="rita")
    assert (await merge_as(hub, "cora")).status == 200
