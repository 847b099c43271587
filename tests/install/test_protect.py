import copy
import time

import pytest

from bot.sandbox.errors import Refusal


def verdict(acme, state="success", by="gate"):
    acme.world.set_status(acme.api, acme.pull.head_sha, "headbound", state, by=by)


def checks(ruleset):
    return next(rule for rule in ruleset["rules"] if rule["type"] == "required_status_checks")["parameters"]


def writes(sandbox):
    return [each for each in sandbox.requests if each.kind == "write"]


@pytest.fixture
def protect(acme, headbound):
    return lambda *more: headbound("protect", "acme/api", "--app-id", acme.app.id, "--yes", *more)


async def test_afterwards_only_this_apps_green_lets_a_writer_merge(acme, protect):
    verdict(acme, "pending")
    assert (await protect()).code == 0
    for forger in ("dev", "github-actions"):
        verdict(acme, by=forger)
        with pytest.raises(Refusal, match="headbound"):
            acme.world.merge(acme.pull, by="dev", enforce=True)
    verdict(acme)
    assert acme.world.merge(acme.pull, by="dev", enforce=True)


async def test_a_green_behind_its_target_is_blocked_but_an_administrator_can_bypass(acme, protect):
    verdict(acme)
    acme.world.commit(acme.api, "main", by="olga", write={"other": "1"})
    await protect()
    with pytest.raises(Refusal, match="not up to date"):
        acme.world.merge(acme.pull, by="dev", enforce=True)
    assert acme.world.merge(acme.pull, by="olga", enforce=True)


@pytest.mark.parametrize(
    ("freshness", "flags", "strict"),
    [("loose", [], False), ("paths", ["--up-to-date"], True), ("strict", ["--no-up-to-date"], False)],
)
async def test_the_policy_decides_on_up_to_date_unless_overridden(acme, protect, freshness, flags, strict):
    acme.world.commit(acme.api, "main", by="olga", write={"co/headbound.yml": f"freshness: {freshness}"})
    verdict(acme)
    await protect("--plans", "acme/api:co", *flags)
    [ruleset] = acme.api.rulesets.values()
    assert checks(ruleset)["strict_required_status_checks_policy"] is strict


async def test_it_shows_first_and_changes_nothing_unasked(acme, headbound, sandbox):
    verdict(acme)
    shown = await headbound("protect", "https://github.com/Acme/API.git")
    assert shown.code == 1
    assert shown.out == (
        f"gate[bot] (App {acme.app.id}) gave a verdict on acme/api#1.\n\n"
        "Create the ruleset Headbound in acme/api, to:\n"
        "  - apply to the default branch\n"
        f"  - require the headbound status, from App {acme.app.id} only\n"
        "  - require branches to be up to date\n"
        "  - let administrators merge a pull request regardless, for an outage\n"
        "Other rules stay as they are. GitHub will also refuse direct pushes that lack the status.\n\n"
        "Nothing was changed. To apply it without being asked, add --yes.\n"
    )
    dry = await headbound("protect", "acme/api", "--dry-run", "--json")
    assert (dry.code, dry.json()["outcome"], writes(sandbox)) == (0, "proposed", [])


@pytest.mark.parametrize(("answer", "rulesets"), [("y", 1), ("", 0)])
async def test_a_terminal_is_asked(acme, headbound, shell, answer, rulesets):
    verdict(acme)
    shell.setattr("sys.stdin.isatty", lambda: True)
    shell.setattr("builtins.input", lambda prompt: answer)
    await headbound("protect", "acme/api")
    assert len(acme.api.rulesets) == rulesets


async def test_running_it_again_writes_nothing_even_after_a_lost_reply(acme, protect, sandbox):
    verdict(acme)
    sandbox.faults.inject("lost_reply", "POST .*/rulesets")
    lost = await protect()
    assert (lost.code, "run this again" in lost.err) == (2, True)
    again = await protect("--json")
    assert (again.code, again.json()["outcome"], len(writes(sandbox))) == (0, "unchanged", 1)


async def test_it_repairs_its_ruleset_and_keeps_what_others_added(acme, protect):
    verdict(acme)
    other = acme.world.require_checks(acme.api, "unit")
    untouched = copy.deepcopy(other)
    ours = acme.world.require_checks(acme.api, "lint", "HeadBound")
    team = {"actor_type": "Team", "actor_id": 9, "bypass_mode": "always"}
    ours.update(name="Headbound", enforcement="disabled", bypass_actors=[team])
    ours["rules"].append({"type": "deletion"})

    assert (await protect("--branch", "release/1")).code == 0
    assert list(acme.api.rulesets.values()) == [untouched, ours]
    assert (ours["enforcement"], ours["bypass_actors"]) == ("active", [team])
    assert {"type": "deletion"} in ours["rules"]
    assert ours["conditions"]["ref_name"]["include"] == ["~DEFAULT_BRANCH", "refs/heads/release/1"]
    assert checks(ours)["required_status_checks"] == [
        {"context": "lint"},
        {"context": "headbound", "integration_id": acme.app.id},
    ]


async def test_it_warns_of_a_rule_that_wants_another_app(acme, protect):
    verdict(acme)
    acme.world.require_checks(acme.api, "headbound", app_id=999)
    assert "wants headbound from App 999" in (await protect()).out


def stale_verdict(acme):
    verdict(acme)
    acme.api.statuses[acme.pull.head_sha][-1].created_at = time.time() - 8 * 86400


def another_apps_verdict(acme):
    acme.world.add_app("agent", permissions={"statuses": "write"})
    verdict(acme, by="agent")


@pytest.mark.parametrize(
    "history",
    [
        lambda acme: None,
        lambda acme: verdict(acme, by="dev"),
        lambda acme: verdict(acme, by="github-actions"),
        lambda acme: (verdict(acme), verdict(acme, "error")),
        stale_verdict,
        another_apps_verdict,
    ],
)
async def test_it_refuses_until_the_app_is_seen_to_work(acme, protect, history):
    history(acme)
    refused = await protect()
    assert (refused.code, acme.api.rulesets) == (1, {})
    assert "has given no verdict in acme/api" in refused.err


async def test_an_app_that_was_merely_seen_is_not_trusted_unasked(acme, headbound):
    another_apps_verdict(acme)
    refused = await headbound("protect", "acme/api", "--yes")
    assert (refused.code, acme.api.rulesets) == (1, {})
    assert "nobody has confirmed that agent[bot]" in refused.err


async def test_a_hidden_app_needs_its_id(acme, headbound, protect, sandbox):
    verdict(acme)
    sandbox.faults.inject(404, "GET .*/apps/gate", times=9)
    assert "pass its id as --app-id" in (await headbound("protect", "acme/api")).err
    done = await protect()
    assert (done.code, "does not show whether gate[bot] is App" in done.out) == (0, True)


async def test_the_apps_own_key_tells_hidden_apps_apart(acme, headbound, sandbox, shell):
    shell.setenv("GITHUB_APP_ID", str(acme.app.id))
    shell.setenv("GITHUB_PRIVATE_KEY", acme.world.private_key(acme.app))
    shell.setenv("GITHUB_WEBHOOK_SECRET", "hush")
    sandbox.faults.inject(404, "GET .*/apps/", times=9)
    another_apps_verdict(acme)
    assert (await headbound("protect", "acme/api", "--yes")).code == 1
    verdict(acme)
    done = (await headbound("protect", "acme/api", "--yes", "--json")).json()
    assert (done["outcome"], done["seen"]["login"], done["warnings"]) == ("applied", "gate[bot]", [])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda acme: acme.world.set_access("acme", "olga", "write"), "only an administrator"),
        (lambda acme: acme.world.archive_repo(acme.api), "is archived"),
        (lambda acme: acme.world.delete_repo(acme.api), "does not exist or your token cannot see it"),
        (lambda acme: acme.world.delete_repo(acme.plans), "has no plans in acme/plans"),
        (
            lambda acme: acme.world.commit(acme.plans, "main", by="olga", write={"headbound.yml": "oops: 1"}),
            "policy in acme/plans is invalid",
        ),
    ],
)
async def test_each_refusal_is_one_line_with_its_cause(acme, protect, spoil, message):
    verdict(acme)
    spoil(acme)
    refused = await protect()
    assert (refused.code, refused.err.count("\n"), acme.api.rulesets) == (1, 1, {})
    assert message in refused.err


async def test_bad_input_names_its_cause(acme, headbound, shell, tmp_path):
    assert "write OWNER/REPO" in (await headbound("protect", "api")).err
    assert "owner/repo:folder" in (await headbound("protect", "acme/api", "--plans", "x")).err
    shell.setenv("GH_TOKEN", "expired")
    assert "Bad credentials" in (await headbound("protect", "acme/api")).err
    shell.delenv("GH_TOKEN")
    shell.setenv("PATH", str(tmp_path))
    missing = await headbound("protect", "acme/api")
    assert (missing.code, "set GH_TOKEN" in missing.err) == (2, True)
