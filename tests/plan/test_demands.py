import pytest

from bot.plan.demands import Difference, differences
from bot.plan.model import Step
from tests.plan.support import PLAN, edited, read

OWN_FIELDS = {
    "repo": "api\nowns: client\nchecks: bundle",
    "base": "1234567",
    "branch": "release",
    "owns": "[client, e2e]",
    "forbidden": "client/auth",
    "generated": "{client/gen: regen}",
    "checks": "{name: bundle, allow: skipped}",
    "approvals": "2",
    "freshness": "loose",
    "agent": "bot",
    "role": "implementer",
    "accept": "make",
    "after": "{step: api-compatible, state: merged}",
    "proof": "[]",
    "environment": "staging",
    "observe": "calm",
    "cleanup": "true\nremove_after: r",
}


def changed(old, new):
    """The keys that differ for the API's step, and for the web's."""
    steps = ("api-compatible", "web-producer")
    return tuple([each.key for each in differences(read(old), read(new), step)] for step in steps)


@pytest.mark.parametrize("key", sorted(set(Step.__struct_fields__) - {"name", "carried"}))
def test_each_field_of_a_step_is_a_demand_on_it_alone(key):
    new = edited(web=f"{key}: {OWN_FIELDS[key]}").replace("    remove_after", "remove_after")
    api, web = changed(PLAN, new)
    assert api == []
    assert key in web


@pytest.mark.parametrize(
    ("edit", "api", "web"),
    [
        ({"swap": ("3e81d07", "rev-8")}, ["contract_revision"], ["contract_revision"]),
        ({"top": "invariants: Totals add up."}, ["invariants"], ["invariants"]),
        ({"top": "retry: {semantic: 0}"}, ["retry.semantic"], ["retry.semantic"]),
        ({"top": "mode: single_owner"}, ["mode"], ["mode"]),
        ({"top": "decisions: {name: d, owner: o, paths: p}"}, ["decisions"], ["decisions"]),
        ({"top": "decisions: {name: d, owner: o, paths: p, repo: web}"}, [], ["decisions"]),
        ({"top": "contract: {repo: api, copies: {web: {a: b}}}"}, ["contract"], ["contract", "copies"]),
        ({"top": "areas: {client: ui}"}, [], ["owns"]),
        ({"api": "carried: rev-6"}, [], []),
        ({"swap": ("[build, unit]", "[unit, build]")}, [], []),
        ({"swap": ("[openapi, src/invoice]", "[src/invoice, openapi]")}, [], []),
        ({"swap": ("[client]", "[ui]"), "top": "areas: {ui: client}"}, [], []),
        ({"swap": ("0412345", "0412345abcdef")}, [], []),
        (
            {"swap": ("leads", "others"), "top": "wave: 1\nflags: {name: f, owner: o, remove_after: r}"},
            [],
            [],
        ),
        ({"top": "  - {name: api-cleanup, cleanup: true}\nremove_after: r"}, [], []),
    ],
)
def test_edits(edit, api, web):
    assert changed(PLAN, edited(**edit)) == (api, web)


def test_the_changes_proofs_bind_the_last_step_and_steps_with_none_of_their_own():
    assert changed(PLAN, edited(top="proof: p")) == (["change proof"], ["change proof"])
    own = edited(api="proof: a", web="proof: w")
    assert changed(own, own + "proof: p") == ([], ["change proof"])
    assert changed(own + "  - api-last\nproof: p", own + "proof: p") == ([], ["change proof"])


def test_remove_after_binds_only_cleanup():
    text = edited(web="cleanup: true", top="remove_after: ")
    assert changed(text + "a", text + "b") == ([], ["remove_after"])


def test_order_matters_around_an_exclusion():
    old, new = edited(web="owns: [a, '!a/b', a/b/c]"), edited(web="owns: [a, a/b/c, '!a/b']")
    assert changed(old, new) == ([], ["owns"])


def test_a_difference_shows_both_values():
    new = read(edited(swap=("[bundle]", "[{name: bundle, allow: neutral}, e2e]")))
    assert differences(read(PLAN), new, "web-producer") == (
        Difference("checks", "bundle", "bundle (allow neutral), e2e"),
    )
    without = read(edited(swap=("  - name: web-producer\n", "")))
    assert differences(new, without, "web-producer") == (Difference("step", "web-producer", "removed"),)
