"""Verdicts to render: a realistic one of each name, and one of every finding and note with chosen text."""

import types
import typing
from functools import partial

import msgspec
from msgspec.structs import replace

from bot.judge import findings as f
from bot.judge import verdict as v
from bot.judge.commands import Wait
from bot.judge.sharing import judge_group
from bot.judge.snapshot import Evidence
from bot.plan.model import Flag, Need, Problem, Promise, RetryBudget
from bot.plan.patterns import Patterns
from bot.plan.pin import NoChange
from tests.judge.scene import (
    API,
    API_AGENT,
    CLEANUP,
    EARLIER,
    HEAD,
    MANIFEST,
    NOW,
    PLAN,
    WEB,
    candidate,
    cleanup,
    grant,
    proposing,
    ready,
    receipt,
    review,
    run,
    second,
    sha,
    unpinned,
)

WAIT = Wait(
    by=API_AGENT,
    at=NOW,
    owner="dana",
    deadline=NOW + 4 * 3600,
    reason="may currency be null?",
    resume_when="the schema says so",
)
TYPO = Problem("changes/currency.yml", 7, "unknown key `onws`; did you mean `owns`?")
SEAM = (Need("invoice-flow", with_steps=(API.name,)),)


def promising(scene):
    return scene.manifest(
        steps=(API, WEB, CLEANUP),
        remove_after="no-v1-traffic",
        invariants=(
            "An invoice's total never changes after it is sent.",
            "A missing currency_code means EUR.",
        ),
        flags=(Flag("invoice-currency", "acme/web-team", "no-v1-traffic"),),
        compatibility=(Promise("accepted", "v1 and v2 requests"),),
    )


def _examples():
    wider = replace(MANIFEST, steps=(replace(API, owns=grant("openapi", "src")), WEB))
    scenes = {
        "invalid_plan": ready().pinned(manifest=None, problems=(TYPO,)),
        "unplanned": unpinned("hugo", "src/invoice/total.py"),
        "unplanned-description": unpinned().pull(body=f"Change: currency@{PLAN[:7]}"),
        "stale_plan": ready()
        .pin(workspace="wt-41")
        .revise(contract_revision="rev-8")
        .planned(commit=sha("later")),
        "isolation_failed": ready().beside(candidate(API)),
        "scope_drift": ready()
        .touching("src/auth/session.py", "README.md")
        .without("unit", "provider-contract")
        .reviews(),
        "waiting": ready().said(WAIT),
        "wait_expired": ready().said(WAIT).set(now=WAIT.deadline),
        "stale_base": ready().diff(behind=1, tip=sha("tip")),
        "checks_failed": ready().only_earlier("unit").ran(run("unit", "failure")),
        "checks_failed-retries": ready()
        .manifest(retry=RetryBudget(semantic=0))
        .ran(run("unit", "failure"), run("unit")),
        "stale_evidence": ready()
        .only_earlier("build", "unit", "provider-contract")
        .reviews(review("rita", commit=EARLIER)),
        "stale_evidence-receipt": second()
        .step(proof=SEAM)
        .receipts(receipt("invoice-flow", {API.name: EARLIER, WEB.name: HEAD})),
        "checks_pending": ready().without("build", "unit", "provider-contract").reviews(),
        "review_blocked": ready().reviews(review("rita"), review("hugo", "changes_requested")),
        "review_pending": promising(ready()).reviews(),
        "outcome_failed": ready().instead(run("provider-contract", "failure")),
        "outcome_unverified": ready().instead(run("provider-contract", by="other-ci[bot]", kind="check")),
        "out_of_sequence": promising(second()).deployed(API, None),
        "out_of_sequence-cleanup": promising(cleanup()).receipts(),
        "out_of_sequence-discreet": promising(second()).deployed(API, None).pull(public=True).pin(step=None),
        "merge_ready": second(),
        "ordinary": unpinned(),
        "ordinary-hotfix": unpinned("hugo", "src/invoice/total.py").set(pin=NoChange()),
        "ordinary-plan": proposing(
            "cora", manifests={"currency": wider}, open_work=(candidate(API), candidate(WEB))
        ),
    }
    unread = v.Verdict(
        pull=ready().snapshot.pull, commit=HEAD, findings=(f.Unreadable("GitHub answered 502"),)
    )
    group = judge_group(ready().plan, [(ready().snapshot, Evidence(sha("group")))])
    return {"undecided": unread, "checks_pending-group": group} | {
        name: scene.verdict for name, scene in scenes.items()
    }


EXAMPLES = _examples()


def _classes(module, base):
    found = (
        each for name, each in vars(module).items() if isinstance(each, type) and not name.startswith("_")
    )
    return [each for each in found if issubclass(each, base) and each is not base]


FINDING_CLASSES, NOTE_CLASSES = _classes(f, f.Finding), _classes(v, v.Note)


def values_of(kind, text, count=2):
    """Values of a type with `text` in every string. Between them they take every branch of every field."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    again = partial(values_of, text=text, count=count)
    if origin is typing.Literal:
        return list(arguments)
    if origin in (types.UnionType, typing.Union):
        return [value for each in arguments for value in again(each)]
    if origin is tuple and arguments[-1] is ...:
        return [(again(arguments[0])[0],) * count, ()]
    if origin is tuple:
        return [tuple(again(each)[0] for each in arguments)]
    if kind is Patterns:
        return [Patterns()]
    if issubclass(kind, msgspec.Struct):
        choices = {field.name: again(field.type) for field in msgspec.structs.fields(kind)}
        if "their_verdict" in choices:
            choices["their_verdict"] = ["scope_drift"]
        first = {name: values[0] for name, values in choices.items()}
        others = (first | {name: value} for name, values in choices.items() for value in values[1:])
        return [kind(**fields) for fields in (first, *others)]
    return {str: [text], int: [2, 1], float: [float(NOW)], bool: [False, True], types.NoneType: [None]}[kind]


def verdicts_with(kind, text, count=2, base=None):
    base = base or EXAMPLES["merge_ready"]
    field = "findings" if issubclass(kind, f.Finding) else "notes"
    return [replace(base, **{field: (value,)}) for value in values_of(kind, text, count)]
