import json
import random
from collections import Counter
from pathlib import Path

import pytest
from msgspec.structs import replace

from bot.cli.main import main
from bot.plan.document import Invalid
from bot.plan.patterns import Patterns
from bot.roles.gates import review
from bot.roles.model import Contract, Samples, assign
from bot.roles.reading import json_schema, read_role
from bot.roles.schemas import narrowings, rejections

CONFIG = Path(__file__).parents[2] / "config"
EXAMPLE = CONFIG / "roles/implementer.yml"
ROLE = read_role(EXAMPLE.read_bytes(), str(EXAMPLE))
MAIN, CANARY = ROLE.versions


def role(*versions, **fields):
    return replace(ROLE, versions=versions, **fields)


def adding(**fields):
    return {each.gate: each for each in review(role(MAIN), role(MAIN, replace(CANARY, **fields)))}


def outcomes(results):
    return [(each.gate, each.outcome) for each in results]


def test_the_published_schema_is_current():
    assert json.loads((CONFIG / "schemas/role.schema.json").read_text()) == json_schema()


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("    share: 10%\n", "", 35, "needs its share"),
        ("share: 10%", "share: 0.1", 36, "whole percentage"),
        ("canary\n    share: 10%", "main", 35, "only one version"),
        ("version: 4", "version: 3", 34, "listed twice"),
        ("tools:", "tool:", 26, "did you mean `tools`"),
        ("{outcome: blocked}", "{outcome: lost}", 32, "own output schema"),
        ("step: {type: string}", "step: {type: text}", 12, "not a valid JSON Schema"),
        ("step: {type: string}", "step: {$ref: other.json}", 12, "nothing is fetched"),
        ("required: [change, step]", '$defs: {a: {$ref: "#/$defs/a"}}', 12, "recursive"),
    ],
)
def test_a_bad_file_gets_line_and_cause(old, new, line, message):
    with pytest.raises(Invalid, match=message) as caught:
        read_role(EXAMPLE.read_text().replace(old, new).encode(), "implementer.yml")
    assert caught.value.problems[0].line == line


def test_a_canary_gets_its_share_and_keeps_its_steps_as_it_grows():
    def given(share):
        wider = role(MAIN, replace(CANARY, share=share))
        return [assign(wider, f"change-{n}", "api").version for n in range(2000)]

    assert 160 < Counter(given(10))["4"] < 240
    assert ("4", "3") not in zip(given(10), given(50), strict=True)


def test_a_new_model_needs_proof_of_behaviour():
    gates = adding()
    assert [each.outcome for each in gates.values()] == ["passed", "needs_proof", "passed", "passed"]
    assert (gates["behaviour"].needs, gates["behaviour"].baseline) == ("behaviour implementer@4", "3")


@pytest.mark.parametrize(
    "edit",
    [
        {"model": "other"},
        {"implementation": "1234567"},
        {"contract": Contract(True, True)},
        {"permissions": replace(MAIN.permissions, tools=frozenset())},
    ],
)
def test_no_part_changes_in_place(edit):
    assert outcomes(review(role(MAIN), role(replace(MAIN, **edit)))) == [("contract", "failed")]


@pytest.mark.parametrize("stage", ["main", "canary", "deprecated"])
@pytest.mark.parametrize("first", ["draft", "retired"])
def test_no_detour_avoids_the_gates(first, stage):
    parked = role(MAIN, replace(CANARY, stage=first))
    assert ("behaviour", "needs_proof") in outcomes(review(parked, role(MAIN, replace(CANARY, stage=stage))))


def test_a_breaking_schema_must_be_declared():
    contract = replace(MAIN.contract, output=MAIN.contract.output | {"required": []})
    assert "output.outcome" in adding(contract=contract)["contract"].explanation
    assert adding(contract=contract)["contract"].outcome == "failed"
    assert adding(contract=contract, breaking=True)["contract"].outcome == "passed"


@pytest.mark.parametrize(
    ("edit", "outcome"),
    [
        ({"tools": frozenset({"git", "curl"})}, "needs_approval"),
        ({"secrets": frozenset({"NPM_TOKEN"})}, "needs_approval"),
        ({"paths": None}, "needs_approval"),
        ({"paths": Patterns(("**",), True)}, "needs_approval"),
        ({"paths": Patterns(("!migrations/", "**"), True)}, "needs_approval"),
        ({"paths": Patterns(("**", "!migrations/", "!docs/"), True)}, "passed"),
        ({"tools": frozenset({"git"})}, "passed"),
    ],
)
def test_widening_needs_approval(edit, outcome):
    assert adding(permissions=replace(MAIN.permissions, **edit))["permissions"].outcome == outcome


def test_an_edit_cannot_choose_its_own_approver():
    wider = replace(CANARY, permissions=replace(MAIN.permissions, paths=None))
    results = review(role(MAIN), role(MAIN, wider, permissions_owner="me"))
    assert [each.needs for each in results if each.gate == "permissions"] == ["acme/security"] * 2


def test_history_is_read_both_ways():
    only_done = replace(MAIN.contract, output={"properties": {"outcome": {"const": "done"}}})
    assert "version 4 refuses output sample 2 of 3" in adding(contract=only_done)["history"].explanation
    novel = replace(CANARY.samples, output=({"outcome": "partial"},))
    assert "version 3 refuses output sample 1 of 4" in adding(samples=novel)["history"].explanation
    assert adding(samples=Samples())["history"].outcome == "failed"
    tidied = role(replace(MAIN, samples=CANARY.samples), replace(CANARY, contract=only_done))
    assert ("history", "failed") in outcomes(review(role(MAIN), tidied))


def test_a_version_retires_only_when_no_work_carries_it():
    retired = role(MAIN, replace(CANARY, stage="retired"))
    assert ("history", "failed") in outcomes(review(ROLE, retired, in_use={"4"}))
    assert ("history", "failed") not in outcomes(review(ROLE, retired, in_use={"3"}))
    assert ("history", "failed") in outcomes(review(ROLE, None))


def random_schema(rng, depth=0):
    choices = {
        "type": lambda: rng.sample(["integer", "number", "string", "object", "array"], 2),
        "minimum": lambda: rng.randrange(3),
        "maxLength": lambda: rng.randrange(3),
        "enum": lambda: rng.sample([0, 1, True, "a"], 2),
        "required": lambda: ["a"],
        "additionalProperties": lambda: rng.random() < 0.5,
        "properties": lambda: {"a": random_schema(rng, depth + 1)},
        "items": lambda: random_schema(rng, depth + 1),
    }
    return {key: choices[key]() for key in rng.sample(sorted(choices), rng.randrange(3 - depth))}


def test_what_is_called_compatible_is_so_for_a_real_validator():
    rng, compatible = random.Random(1), 0
    scalars = (0, 1, 1.5, True, None, "a", "abc")
    for _ in range(3000):
        given, taken = random_schema(rng), random_schema(rng)
        values = (*scalars, {}, *([each] for each in scalars))
        if "properties" in given or "required" in given:
            values += tuple({"a": each} for each in scalars)
        if taken and not list(narrowings(given, taken, "input")):
            compatible += 1
            assert dict(rejections(taken, values)).keys() <= dict(rejections(given, values)).keys(), (
                given,
                taken,
            )
    assert compatible > 100


def test_diff_has_an_exit_code_for_each_result(tmp_path, capsys):
    old, text = tmp_path / "old.yml", EXAMPLE.read_text()
    for before, code in ((text, 0), (text.replace("2026-09", "2026-08"), 1), ("versions: []", 2)):
        old.write_text(before)
        assert main(["roles", "diff", str(old), str(EXAMPLE)]) == code
    old.write_text(text.partition("  - version: 4")[0])
    assert main(["roles", "diff", str(old), str(EXAMPLE)]) == 3
    assert 'The check "behaviour implementer@4" must pass' in capsys.readouterr().out
