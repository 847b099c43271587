import copy
import json
import random

import pytest
import yaml

from bot.plan.decisions import read_decision_log
from bot.plan.document import Invalid
from bot.plan.lint import lint
from bot.plan.manifest import read_manifest
from bot.plan.model import After, Copy, Flag, Need, Policy, RetryBudget
from bot.plan.policy import read_policy
from tests.plan.support import CONFIG, PLAN, edited, errors, read

CLEANUP = "  - {name: api-cleanup, cleanup: true}\n"


def example(name):
    return read_manifest((CONFIG / "changes" / name).read_bytes(), f"changes/{name}", Policy())


def policy(text):
    return read_policy(text.encode(), "headbound.yml")


def test_the_short_form():
    manifest = example("invoice-currency-v2.yml")
    api, web = manifest.steps
    assert (api.repo, api.base, api.after) == ("billing-api", "0412345", ())
    assert (web.repo, web.after) == ("billing-web", (After("billing-api-compatible"),))
    assert (api.checks, api.proof, api.approvals, api.freshness) == (None, None, 1, "strict")
    assert api.owns.bare_names == ("openapi", "invoice-handler")
    assert manifest.proof == (Need("provider-contract"), Need("staging-invoice-flow"))


def test_the_long_form():
    manifest = example("split-customer-name.yml")
    expand, backfill, web, cleanup = manifest.steps
    assert expand.owns.select(["src/customers/a.py", "src/customers/consent/a.py"]) == ["src/customers/a.py"]
    assert (backfill.repo, backfill.proof, backfill.branch) == ("customer-jobs", (), "main")
    assert web.checks == (Need("bundle"), Need("visual-diff", allow=("skipped",)))
    assert web.proof == (Need("signup-flow", with_steps=("customer-api-expand",)),)
    assert [each.check for each in web.generated if each.paths.matches("src/api/generated/a")] == [
        "regenerate-client"
    ]
    assert cleanup.after == (After("backfill", "observed"), After("customer-web-migrate"))
    assert manifest.last_step is web
    assert manifest.contract.copies == (Copy("customer-web", "vendor/customer.yml", "openapi/customer.yml"),)
    assert manifest.flags == (Flag("split_name_form", "acme/web", "no-legacy-name-traffic"),)
    assert (manifest.wave, manifest.retry, len(manifest.compatibility)) == (2, RetryBudget(2, 0), 6)


def test_a_step_replaces_its_repository_which_replaces_the_policy():
    rules = policy("approvals: 3\nforbidden: '*.pem'\nchecks: ci\nfreshness: loose")
    text = edited(api="approvals: 0\nforbidden: []\nchecks: lint", swap=("checks: [bundle]", "approvals: 2"))
    api, web = read(text, rules).steps
    assert (api.approvals, api.forbidden.lines, api.checks, api.freshness) == (
        0,
        (),
        (Need("lint"),),
        "loose",
    )
    assert (web.approvals, web.forbidden.lines, web.checks) == (2, ("*.pem",), (Need("ci"),))


def test_accounts_ignore_case_and_paths_do_not():
    manifest = read(
        edited(api="repo: API\nagent: '@Bot[bot]'\nowns: Src\nenvironment: None", swap=("leads", "A/B"))
    )
    step = manifest.steps[0]
    assert (manifest.coordinator, step.repo, step.agent, step.environment) == ("a/b", "api", "bot[bot]", None)
    assert step.owns.select(["src/a", "Src/a"]) == ["Src/a"]


def test_the_longest_prefix_names_the_repository():
    manifest = read(edited(swap=("sequence:", "  - web-prod\nsequence:")))
    assert manifest.step("web-producer").repo == "web-prod"


def test_steps_are_put_in_the_order_of_their_dependencies():
    text = edited(api="after: web-producer", web="after: []")
    assert [step.name for step in read(text).steps] == ["web-producer", "api-compatible"]


def test_areas_nest_and_can_be_excluded():
    areas = "areas: {openapi: [openapi, spec], all: [openapi, src], auth: src/auth}"
    owns = read(edited(api="owns: [all, '!auth', docs]", top=areas)).steps[0].owns
    assert owns.lines == ("openapi", "spec", "src", "!src/auth", "docs")
    assert owns.bare_names == ("docs",)


def test_a_single_owner_owns_every_step():
    assert [step.agent for step in read(edited(web="agent: a", top="mode: single_owner")).steps] == ["a", "a"]


@pytest.mark.parametrize(
    "more", ["owns: [src, '!src/invoice'], after: []", "after: web-producer", "branch: v1, after: []"]
)
def test_steps_may_share_a_repository(more):
    text = edited(api="branch: v2", top=f"  - {{name: api-more, {more}}}")
    assert len(read(text.replace("v2", "v2" if "v1" in more else "main")).steps) == 3


@pytest.mark.parametrize(
    ("edit", "line", "words"),
    [
        (
            {"swap": ("owns: [client]", "onws: [client]")},
            10,
            "`onws` in `repositories`; did you mean `owns`?",
        ),
        ({"swap": ("coordinator", "coordinater")}, 3, "did you mean `coordinator`?"),
        ({"swap": ("coordinator: leads\n", "")}, 1, "lacks the key `coordinator`"),
        ({"swap": ("id: currency", "id: money")}, 1, "the file is named for `currency`"),
        ({"swap": ("web-producer", "web $(id)")}, 14, "letters, digits"),
        ({"swap": ("web-producer", "wbe")}, 14, "add `repo: web`"),
        ({"swap": ("web-producer", "api-compatible")}, 14, "repeated step"),
        ({"swap": ("0412345", "main")}, 6, "7 to 40 hex digits"),
        ({"top": "schema: 2\nnovelty: 1"}, 15, "`schema: 2` is newer"),
        ({"top": "wave: 0"}, 15, "from 1 to"),
        ({"top": "closed: maybe"}, 15, "`true` or `false`"),
        ({"top": "invariants:\n  - Rule: none"}, 16, "colon in quotes"),
        ({"web": "repo: acme/web"}, 15, "without its owner"),
        ({"web": "repo: webb"}, 15, "did you mean `web`?"),
        ({"web": "freshness: strikt"}, 15, "did you mean `strict`?"),
        ({"web": "branch: refs/heads/main"}, 15, "branch's name"),
        ({"web": "checks: []"}, 15, "name at least one check"),
        ({"web": "checks:"}, 15, "empty value"),
        ({"web": "after: ~"}, 15, "empty value"),
        ({"web": "forbidden: null"}, 15, "empty value"),
        ({"web": "checks: {name: a, allow: failure}"}, 15, "`skipped`, `neutral`"),
        ({"web": "checks: [a, {name: a, allow: skipped}]"}, 15, "listed twice"),
        ({"web": "forbidden: '*.{js,ts}'"}, 15, "one pattern for each"),
        ({"web": "forbidden: a, b"}, 15, "several patterns"),
        ({"web": "forbidden: |\n  a\n  b"}, 15, "one line"),
        ({"web": "forbidden: ./src"}, 15, "repository's root"),
        ({"web": "forbidden: src\\auth"}, 15, "separate folders with `/`"),
        ({"web": "forbidden: app/[id]/page.tsx"}, 15, "one character"),
        ({"web": "forbidden: a[z-a]"}, 15, "valid range"),
        ({"web": "forbidden: " + "a*" * 17}, 15, "16 wildcards"),
        ({"web": "forbidden: a[b"}, 15, "never closed"),
        ({"web": "forbidden: '!docs'"}, 15, "only excludes"),
        (
            {"web": "after: API-compatible"},
            15,
            "unknown step `API-compatible`; did you mean `api-compatible`?",
        ),
        ({"api": "after: web-producer"}, 14, "api-compatible -> web-producer -> api-compatible"),
        ({"web": "after: web-producer"}, 15, "web-producer -> web-producer"),
        ({"web": "after: {step: api-compatible, state: observed}"}, 15, "has no `observe`"),
        ({"api": "environment: none", "web": "after: {step: api-compatible, state: deployed}"}, 16, "merged"),
        ({"web": "proof: {name: p, with: api}"}, 15, "unknown step `api`"),
        ({"web": "proof: {name: p, with: []}"}, 15, "`with` is empty"),
        ({"web": "proof: {name: p, with: web-producer}"}, 15, "the other steps"),
        ({"web": "carried: 3e81d07"}, 15, "is the current one"),
        ({"top": CLEANUP}, 15, "`remove_after`"),
        ({"top": CLEANUP + "  - web-late\nremove_after: r"}, 16, "a cleanup step; move it"),
        ({"top": CLEANUP + "remove_after: r\nproof: {name: p, with: api-cleanup}"}, 17, "the cleanup step"),
        ({"api": "agent: a", "web": "agent: b", "top": "mode: single_owner"}, 16, "has one agent"),
        ({"top": "  - {name: api-b, after: [], owns: '*.py'}"}, 15, "both own `openapi/x.py`"),
        ({"top": "contract: {repo: api}", "swap": ("3e81d07", "rev-7")}, 2, "must be a commit"),
        ({"top": "contract: {repo: api, copies: {wbe: {a: b}}}"}, 15, "not in `repositories`"),
        ({"top": "contract: {repo: api, paths: o, copies: {web: {o/a: v/a}}}"}, 15, "not among"),
        ({"top": "decisions: {name: d, owner: o, paths: []}"}, 15, "at least one path"),
        ({"top": "decisions: {name: d, owner: o, paths: p, repo: apii}"}, 15, "did you mean `api`?"),
        ({"top": "flags: {name: f, owner: o}"}, 15, "has no end"),
        ({"top": "areas: {client: b, b: client}"}, 10, "client -> b -> client"),
    ],
)
def test_one_mistake_gives_one_error(edit, line, words):
    [(found_line, message)] = errors(edited(**edit))
    assert words in message
    assert found_line == line


def test_all_errors_come_at_once():
    text = edited(api="onws: a", web="after: nobody", top="wave: x\nwave: 1", swap=("0412345", "z"))
    assert [line for line, _ in errors(text)] == [6, 14, 16, 17, 18]


def test_limits_stop_the_work():
    assert "stopped after 100" in errors(PLAN + "".join(f"k{n}: v\n" for n in range(5000)))[-1][1]
    assert "limit of 200" in errors(PLAN + "".join(f"  - api-{n}\n" for n in range(200)))[0][1]
    areas = "".join(f"  a{n}: [{f'a{n + 1}, ' * 20}]\n" for n in range(8))
    assert "expands past" in errors(edited(api="owns: a0", top=f"areas:\n{areas}"))[0][1]


def test_no_damage_to_a_manifest_crashes_the_reader():
    rng = random.Random(5)
    whole = yaml.load((CONFIG / "changes/split-customer-name.yml").read_text(), yaml.BaseLoader)
    junk = [
        None,
        "",
        [],
        {},
        [[]],
        [{}],
        {"x": "y"},
        "backfill",
        "customer-api-contract",
        "true",
        "!",
        "\ud800",
    ]

    def places(value):
        for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
            yield value, key
            yield from places(value[key])

    refused = 0
    for _ in range(400):
        damaged = copy.deepcopy(whole)
        for _ in range(rng.randint(1, 2)):
            parent, key = rng.choice(list(places(damaged)))
            parent[key] = copy.deepcopy(rng.choice(junk))
            if rng.random() < 0.2:
                del parent[key]
        report = lint({"changes/split-customer-name.yml": json.dumps(damaged).encode()})
        assert bool(report.errors) != bool(report.manifests)
        refused += bool(report.errors)
    assert 200 < refused < 400


def test_the_policy():
    assert policy("# nothing yet\n") == Policy()
    found = policy(
        "evidence_from: {users: Jenkins}\nexempt: []\nplanners: Acme/Ops\nsolo: yes\nunplanned: block"
    )
    assert found == Policy(
        evidence_users=("jenkins",), exempt=(), planners=("acme/ops",), solo=True, unplanned="block"
    )
    assert policy("evidence_from:\n  apps: CI[bot]").evidence_apps == ("ci",)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("aprovals: 2", "did you mean `approvals`?"),
        ("approvals: -1", "from 0 to"),
        ("planners: []", "name at least one"),
        ("protected:", "empty value"),
        ("evidence_from: {apps: []}", "trusts nobody"),
        ("- a", "must be a mapping"),
    ],
)
def test_a_bad_policy(text, words):
    [(_, message)] = errors(text, policy)
    assert words in message


def test_the_decision_log():
    [entry] = read_decision_log(b"decision: no\naffected_artifact: openapi", "log.yml")
    assert entry.decision == "no"
    assert entry.affected_artifact.matches("openapi/a.yml")
    assert read_decision_log(b"", "log.yml") == ()
    with pytest.raises(Invalid, match=r"log\.yml:2: unknown key `evidnce`.*`evidence`"):
        read_decision_log(b"- decision: a\n  evidnce: b", "log.yml")
