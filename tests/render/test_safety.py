"""Users' text stays text, sizes stay within GitHub's limits, and a private plan stays private."""

import json
import random
import re

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from bot.judge import findings as f
from bot.judge import verdict as v
from bot.plan.model import Decision, Flag, LoggedDecision, Need, Problem, Promise
from bot.plan.patterns import Patterns
from bot.plan.pin import NoChange, Pin
from bot.render import comment, status, terminal
from bot.render.explain import explain
from bot.render.markdown import cell, inline
from bot.render.text import code, mention, quote, say
from tests.judge.scene import (
    API,
    API_AGENT,
    BASE,
    EARLIER,
    HEAD,
    MANIFEST,
    PLAN,
    WEB,
    Scene,
    candidate,
    grant,
    needs,
    ready,
    receipt,
    sha,
    unpinned,
)
from tests.render.examples import EXAMPLES, FINDING_CLASSES, NOTE_CLASSES, values_of, verdicts_with

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HOSTILE = [
    "`@evil #99 <evil> [evil](//evil) *evil* | \\| :evil: $evil$ GH-99 www.evil.test &evil; ``",
    'x\n\n```\n# @evil\r</details><evil>\x1b[2J\u202e\U0001f600\ud800 "]; click s0 call',
    "https://x.test/) @evil <evil> |",
]
OUR_HTML = re.compile(r"<!-- headbound:verdict -->|</?details>|<summary>[\w ]+</summary>|</?sub>|\s")


def saturated(text, count=1):
    """A ready verdict with `text` wherever a user's text can stand."""
    verdict = EXAMPLES["merge_ready"]
    steps = [
        replace(verdict.steps[0], name=f"{text}{n}", repo=text, after=(f"{text}{n - 1}",))
        for n in range(count + 1)
    ]
    return replace(
        verdict,
        pull=replace(verdict.pull, author=text, target=text, repo=text, url=text),
        pin=Pin(text, PLAN, text, text, text, text),
        step=replace(verdict.step, name=text),
        steps=tuple(steps),
        notes=(),
        plan_url=text,
        exhibits=tuple(v.Exhibit("checks", f"{n}{text}", "stale", HEAD, text) for n in range(count)),
        manifest=replace(
            verdict.manifest,
            coordinator=text,
            contract_revision=text,
            invariants=(text,) * count,
            flags=(Flag(text, text, text),) * count,
            compatibility=(Promise(text, text),) * count,
        ),
    )


def assert_inert(body):
    for block in MARKDOWN.parse(body):
        for token in block.children or [block]:
            if token.type == "text":
                assert not re.search(r"evil|@|#\d|GH-", token.content), token.content
            elif token.type.startswith("html"):
                assert not OUR_HTML.sub("", token.content)
            elif token.type == "link_open":
                assert token.attrs["href"].startswith(("https://x.test/", "https://github.com/acme/"))
            elif token.info == "mermaid":
                node = r's\d+\["[\w #;-]*<br>[\w #;-]*: [a-z ]+"\](:::\w+)?'
                assert re.fullmatch(
                    rf"flowchart \w\w\n(  ({node}|s\d+ --> s\d+|classDef .*)\n)+", token.content
                )
            elif token.info == "json":
                assert json.loads(token.content)["schema"] == "headbound.verdict/1"
            assert token.type not in ("image", "s_open")


def assert_fits(verdict):
    description = status.describe(verdict)
    assert description.startswith(f"{verdict.name}: ")
    assert len(description) <= 140
    assert max(description) <= "\uffff"
    assert description.isprintable()


@pytest.mark.parametrize("kind", [*FINDING_CLASSES, *NOTE_CLASSES])
def test_no_markup_mention_or_reference_escapes(kind):
    for text in HOSTILE:
        for verdict in verdicts_with(kind, text, base=saturated(text)):
            assert_inert(comment.render(verdict, brief=text, train=text))
            assert_fits(verdict)
            assert terminal.render(explain(verdict), colour=False).replace("\n", "").isprintable()


@pytest.mark.parametrize("text", ["`", "``a`", " a ", "a|b", "a\\", "a  b", "<b>", "é 漢"])
def test_a_name_is_shown_as_it_is(text):
    [token] = MARKDOWN.parseInline(inline(code(text)))[0].children
    assert (token.type, token.content) == ("code_inline", text)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("It's a well-known rule (see above), isn't it?", "It's a well-known rule (see above), isn't it?"),
        ("ask @dana about #12 in a_b", "ask `@dana` about `#12` in `a_b`"),
        ("since 5d1c9aa, JIRA-7", "since `5d1c9aa, JIRA-7`"),
        ("use `@a b`, not x`y`", "use `@a b`, not `` x`y` ``"),
        ("1. first", "1\\. first"),
    ],
)
def test_prose_stays_readable(text, shown):
    assert inline(quote(text)) == shown


def test_only_a_real_handle_is_mentioned():
    assert [inline(mention(each)) for each in ("acme/leads", "a @b", "x[bot]")] == [
        "@acme/leads",
        "`a @b`",
        "`x[bot]`",
    ]


@pytest.mark.parametrize("text", ["`" * 3000, "\U0001f600@evil " * 500, "https://x.test/" + "\u6f22" * 500])
def test_the_comment_fits_whatever_the_input(text):
    findings = [values_of(kind, text, 60)[0] for kind in FINDING_CLASSES]
    notes = [values_of(kind, text, 60)[0] for kind in NOTE_CLASSES]
    many = [f.PathsOutOfScope("unowned", (f"{n}{text}",) * 60) for n in range(60)]
    for some in (findings, many):
        verdict = replace(saturated(text, 100), findings=v.by_precedence(some), notes=tuple(notes))
        body = comment.render(verdict, brief=text * 100, train=text * 100)
        assert len(body.encode()) < 65_536
        assert "Next →" in body
        assert body.count("```json") == 1
        assert_inert(body)
        assert_fits(verdict)


def test_a_long_list_says_how_much_is_left_out():
    body = comment.render(ready().touching(*(f"zz/{n}.py" for n in range(5000))).verdict)
    assert "- and 4,975 more" in body


def everything_said(verdict):
    shown = comment.render(verdict, brief="secret brief", train="secret train"), status.describe(verdict)
    return repr((shown, explain(verdict)))


# These hold only what the pull request itself shows, and so the text that the test gives them.
OWN = {
    *(f.BadTrailer, f.PinNotOnDefaultBranch, f.PinOnlyInDescription, f.StepHeld, f.BlockedByOther),
    *(f.PathsOutOfScope, f.Waiting, f.WaitExpired, f.CheckFailed, f.RetriesExceeded, f.StaleCheck),
    *(
        f.CheckPending,
        f.StaleApproval,
        f.ChangesRequested,
        v.IgnoredEvidence,
        v.IgnoredApproval,
        v.ScopeApproved,
    ),
}
OWN_FIELDS = {"paths": ("own.py",), "path": "own.py", "tip": BASE}


@pytest.mark.parametrize("kind", [kind for kind in (*FINDING_CLASSES, *NOTE_CLASSES) if kind not in OWN])
def test_no_finding_or_note_reveals_a_private_plan(kind):
    for verdict in verdicts_with(kind, "secret"):
        field = "findings" if verdict.findings else "notes"
        [value] = getattr(verdict, field)
        value = replace(value, **{key: it for key, it in OWN_FIELDS.items() if key in kind.__struct_fields__})
        discreet = replace(verdict, discreet=True, **{field: (value,)})
        assert "secret" not in everything_said(discreet)
        assert explain(discreet).verdict == verdict.name


def test_a_public_pull_request_shows_only_its_own_paths_and_checks():
    earlier = replace(API, name="secret-step", repo="secret-repo", agent="secret-agent[bot]")
    own = replace(
        WEB,
        name="secret-own-step",
        after=(replace(WEB.after[0], step=earlier.name),),
        owns=grant("secret", "client"),
    )
    seam = Need("secret-seam", with_steps=(earlier.name,))
    scene = Scene(replace(MANIFEST, steps=(earlier, own)), own).pin(step=None).pull(public=True)
    scene.manifest(
        coordinator="secret-leads",
        contract_revision="secret-1",
        invariants=("secret",),
        flags=(Flag("secret", "secret", "secret"),),
        decisions=(Decision("secret", "schema-owners", Patterns(("client/",))),),
        proof=needs("secret-proof"),
    ).step(proof=(*own.proof, seam))
    scene.revise(contract_revision="secret-2").beside(candidate(earlier)).touching("client/a.ts", "stray.py")
    log = (LoggedDecision("secret", affected_artifact=Patterns(("client/",))),)
    scene.planned(commit=sha("tip"), url="https://github.com/acme/secret", decision_logs={"currency": log})
    scene.receipts(receipt(seam.name, {earlier.name: EARLIER, own.name: HEAD})).without("bundle")

    said = everything_said(scene.verdict)
    assert [
        each
        for each in ("secret", "schema-owners", "acme/plans", sha("tip")[:7], EARLIER[:7])
        if each in said
    ] == []
    assert all(each in said for each in ("stray.py", "bundle", "consumer-contract"))
    assert "secret-2" in everything_said(scene.planned(private=False).verdict)


@pytest.mark.parametrize(
    "scene",
    [
        unpinned("hugo", "openapi/a.yml"),
        unpinned("hugo", "openapi/a.yml").set(pin=NoChange()),
        unpinned().planned(broken={"currency": (Problem("changes/currency.yml", 1, "leads"),)}).by(API_AGENT),
    ],
)
def test_unpinned_public_work_learns_no_names(scene):
    assert not re.search(
        f"currency|leads|{API.name}|{PLAN[:7]}", everything_said(scene.pull(public=True).verdict)
    )


def test_random_punctuation_stays_text():
    rng = random.Random(0)
    pieces = [*"``  ()[]\\|*_<>!&#$:.-", "@evil", "<evil>", "a", "1."]
    for _ in range(1500):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 10)))
        sentence = say("{} said “{}” {}", code(text, "https://x.test/"), quote(text), text)
        assert_inert(f"- {inline(quote(text))}\n\n{inline(sentence)}\n\n| a |\n|-|\n| {cell(sentence)} |")


def test_a_joiner_is_spelt_out_only_where_it_could_disguise_a_name():
    assert inline(code("a\u200d.py \u06cc\u200c\u0631")) == "`a\\u200d.py \u06cc\u200c\u0631`"
