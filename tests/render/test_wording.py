"""The words themselves. `UPDATE_SNAPSHOTS=1 pytest tests/render` rewrites the expected files."""

import json
import os
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from bot.judge import findings as f
from bot.judge.command_syntax import read_commands
from bot.judge.commands import Refusal
from bot.plan.model import Contract, Copy, Decision, Generated, LoggedDecision
from bot.plan.patterns import Patterns
from bot.plan.pin import Pin, find_pin
from bot.render import brief, comment, replies, status, terminal
from bot.render.explain import explain
from bot.render.explanation import Explanation, as_json
from bot.render.text import plain
from tests.judge.scene import (
    API,
    HEAD,
    NOW,
    PLAN,
    WEB,
    ready,
    role,
    run,
    second,
    sha,
    version,
)
from tests.render.examples import EXAMPLES, FINDING_CLASSES, NOTE_CLASSES, SEAM, promising, verdicts_with


def assert_as_saved(name, text):
    path = Path(__file__).parent / "snapshots" / name
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


def test_there_is_an_example_of_every_verdict():
    assert all(verdict.name == name.partition("-")[0] for name, verdict in EXAMPLES.items())
    assert set(f.STATES) <= set(EXAMPLES)


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_comment(name):
    assert_as_saved(f"{name}.md", comment.render(EXAMPLES[name]))


def test_the_descriptions():
    assert_as_saved("descriptions.txt", "".join(f"{status.describe(each)}\n" for each in EXAMPLES.values()))


def test_the_terminal():
    explanation = explain(EXAMPLES["scope_drift"])
    assert_as_saved("terminal.txt", terminal.render(explanation, colour=False) + "\n")
    assert "\x1b[31mscope_drift\x1b[0m" in terminal.render(explanation, colour=True)


@pytest.mark.parametrize("kind", FINDING_CLASSES)
def test_every_finding_has_a_fact_and_a_next_action(kind):
    for verdict in verdicts_with(kind, "name"):
        explanation = explain(verdict)
        [item] = explanation.findings
        assert item.verdict == verdict.name
        assert all(map(plain, (item.title, item.fact, item.action.text)))
        assert msgspec.json.decode(msgspec.json.encode(explanation), type=Explanation) == explanation


@pytest.mark.parametrize("kind", NOTE_CLASSES)
def test_every_note_has_words(kind):
    for verdict in verdicts_with(kind, "name"):
        [remark] = explain(verdict).notes
        assert plain(remark.text)


def test_like_findings_are_grouped():
    facts = [
        plain(item.fact) for item in explain(EXAMPLES["checks_pending"]).findings if item.gate == "checks"
    ]
    assert facts == [f"build and unit have yet to pass on {HEAD[:7]}."]


def test_only_a_hotfix_and_a_plan_are_ordinary_with_a_comment():
    assert [name for name, verdict in EXAMPLES.items() if not comment.wanted(verdict)] == ["ordinary"]


def test_the_agent_is_needed_only_when_it_can_act():
    assert explain(EXAMPLES["scope_drift"]).needs_agent
    assert explain(second().diff(behind=1).verdict).needs_agent
    assert not explain(second().diff(behind=1).deployed(API, None).verdict).needs_agent
    assert not explain(EXAMPLES["stale_evidence"]).needs_agent


def test_the_receipt_is_versioned_json():
    text = comment.render(EXAMPLES["merge_ready"]).split("```json\n")[1].split("\n```")[0]
    receipt = json.loads(text)
    assert (receipt["schema"], receipt["verdict"], receipt["commit"]) == (
        "headbound.verdict/1",
        "merge_ready",
        HEAD,
    )
    assert receipt.items() <= as_json(explain(EXAMPLES["merge_ready"])).items()


def test_debt_is_open_until_cleanup_lands():
    verdict = EXAMPLES["out_of_sequence"]
    assert len(explain(verdict).debt) == 2
    assert (
        explain(replace(verdict, steps=tuple(replace(step, state="merged") for step in verdict.steps))).debt
        == ()
    )


def written(scene):
    return status.describe(scene.verdict), comment.render(scene.verdict)


@pytest.mark.parametrize("public", [False, True])
@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("name", ["unit", "provider-contract"])
def test_a_check_that_starts_costs_no_write(name, listed, public):
    scene = ready().pull(public=public).without("build", "unit", "provider-contract")
    if not listed:
        scene.step(checks=None)
    assert written(scene) == written(scene.ran(run(name, "pending")))


def test_the_description_stands_while_checks_pass_one_by_one():
    scene = ready().without("build", "unit")
    assert written(scene)[0] == written(scene.ran(run("build")))[0]


def test_the_description_stands_while_the_target_moves():
    assert (
        written(ready().diff(behind=1, tip=sha("a")))[0] == written(ready().diff(behind=2, tip=sha("b")))[0]
    )


def test_time_and_unrelated_edits_of_the_plan_cost_no_write():
    assert written(ready()) == written(ready().set(now=NOW + 9999).planned(commit=sha("later")))


def envelope():
    scene = promising(second()).manifest(
        contract=Contract(
            "api", Patterns(("openapi/",)), (Copy("web", "client/invoice.yml", "openapi/invoice.yml"),)
        ),
        decisions=(Decision("rounding", "acme/finance", Patterns(("client/money.ts",))),),
    )
    scene.step(
        role="implementer",
        accept=("npm test",),
        forbidden=Patterns(("*.lock",)),
        generated=(Generated(Patterns(("client/gen/",)), "codegen"),),
        proof=SEAM,
    )
    logged = LoggedDecision(
        "Amounts are integers.",
        "floats lost cents",
        Patterns(("client/",)),
        "decimal strings",
        "a currency has three decimals",
    )
    scene.planned(roles={"implementer": role(version("3"))}, decision_logs={"currency": (logged,)})
    return brief.envelope(scene.plan, scene.current, scene.current.step(WEB.name), workspace="wt-41")


def test_the_brief():
    assert_as_saved("brief.md", brief.render(envelope()))


def test_the_briefs_trailers_are_a_pin():
    message = "Subject\n\n" + "\n".join(envelope().trailers)
    assert find_pin(message, ()) == Pin("currency", PLAN, WEB.name, "wt-41", None, "implementer@3")


def test_the_brief_is_folded_into_private_comments_only():
    assert "the envelope" in comment.render(ready().verdict, brief="the envelope")
    public = ready().pull(public=True).planned(private=False)
    assert "the envelope" not in comment.render(public.verdict, brief="the envelope")


def test_a_refusal_gets_one_reply():
    refusal = Refusal("wait", "It needs a deadline.")
    assert replies.refused([refusal, refusal]).count("`/wait` was not accepted: It needs a deadline.") == 1


def test_nothing_that_the_bot_writes_is_a_command():
    texts = [replies.HELP, replies.refused([Refusal("land", "No.")]), *map(comment.render, EXAMPLES.values())]
    assert [read_commands(text, by="bot", at=NOW, comment=1) for text in texts] == [[]] * len(texts)
