"""The task envelope: all that an agent must know to do one step, ready to paste into a prompt."""

from collections.abc import Iterable

from msgspec import Struct

from bot.judge.scope import BUILT_IN_PROTECTED
from bot.judge.snapshot import Plan
from bot.plan.model import Copy, Flag, Manifest, Need, Promise, Step
from bot.plan.pin import Pin
from bot.render.actions import trailers
from bot.render.debt import flag_line, promise_line
from bot.render.markdown import fenced, inline
from bot.render.text import Span, Text, joined, quote, say, short, visible
from bot.roles.model import assign

# An agent must get the whole of each sentence.
_WHOLE = 100_000


class OwnedDecision(Struct, frozen=True):
    name: str
    owner: str
    paths: tuple[str, ...]


class LogEntry(Struct, frozen=True):
    decision: str
    evidence: str
    affected_artifact: tuple[str, ...]
    rejected_alternative: str
    invalidate_when: str


class Brief(Struct, frozen=True, kw_only=True):
    change: str
    step: str
    plan_commit: str
    coordinator: str
    agent: str | None
    role: str | None  # name@version, or the bare name where no version is admitted
    repository: str
    branch: str | None  # None: the default branch
    base: str | None
    freshness: str
    contract_revision: str
    contract_repository: str | None
    contract_paths: tuple[str, ...]
    copies: tuple[Copy, ...]
    after: dict[str, str | None]  # None: deployed where that step deploys, otherwise merged
    remove_after: str | None  # for a cleanup step
    owns: tuple[str, ...]
    role_paths: tuple[str, ...] | None
    forbidden: tuple[str, ...]
    protected: tuple[str, ...]
    generated: dict[str, tuple[str, ...]]  # by the check that regenerates them
    decisions: tuple[OwnedDecision, ...]
    invariants: tuple[str, ...]
    compatibility: tuple[Promise, ...]
    flags: tuple[Flag, ...]
    decision_log: tuple[LogEntry, ...]
    accept: tuple[str, ...]
    checks: tuple[Need, ...] | None  # None: every workflow that runs
    proof: tuple[Need, ...]
    approvals: int
    trailers: tuple[str, ...]
    wait_command: str


def envelope(
    plan: Plan,
    manifest: Manifest,
    step: Step,
    *,
    commit: str | None = None,
    workspace: str | None = None,
    run: str | None = None,
) -> Brief:
    """`commit` is the plan commit to pin, by default the tip. A standing pin keeps the text the same."""
    commit = commit or plan.commit
    role = plan.roles.get(step.role or "")
    version = role and assign(role, manifest.change_id, step.name)
    assigned = f"{step.role}@{version.version}" if version else None
    role_paths = version.permissions.paths if version else None
    contract = manifest.contract
    generated: dict[str, tuple[str, ...]] = {}
    for each in step.generated:
        generated[each.check] = generated.get(each.check, ()) + each.paths.lines
    change_proofs = manifest.proof if step.proof is None or step == manifest.last_step else ()
    # A bare name may be a team's, and mentioning it would then notify whoever has that login.
    asked = manifest.coordinator if "/" in manifest.coordinator else "<login or org/team>"
    return Brief(
        change=manifest.change_id,
        step=step.name,
        plan_commit=commit,
        coordinator=manifest.coordinator,
        agent=step.agent,
        role=assigned or step.role,
        repository=step.repo,
        branch=step.branch,
        base=step.base,
        freshness=step.freshness,
        contract_revision=manifest.contract_revision,
        contract_repository=contract.repo if contract else None,
        contract_paths=contract.paths.lines if contract else (),
        copies=tuple(copy for copy in contract.copies if copy.repo == step.repo) if contract else (),
        after={each.step: each.state for each in step.after},
        remove_after=manifest.remove_after if step.cleanup else None,
        owns=step.owns.lines,
        role_paths=None if role_paths is None else role_paths.lines,
        forbidden=step.forbidden.lines,
        protected=(*BUILT_IN_PROTECTED.lines, *plan.policy.protected.lines),
        generated=generated,
        decisions=tuple(
            OwnedDecision(each.name, each.owner, each.paths.lines)
            for each in manifest.decisions
            if each.repo in (None, step.repo)
        ),
        invariants=manifest.invariants,
        compatibility=manifest.compatibility,
        flags=manifest.flags,
        decision_log=tuple(
            LogEntry(
                e.decision, e.evidence, e.affected_artifact.lines, e.rejected_alternative, e.invalidate_when
            )
            for e in plan.decision_logs.get(manifest.change_id, ())
        ),
        accept=step.accept,
        checks=step.checks,
        proof=tuple(dict.fromkeys((*(step.proof or ()), *change_proofs))),
        approvals=0 if plan.policy.solo else step.approvals,
        trailers=tuple(trailers(Pin(manifest.change_id, commit, step.name, workspace, run, assigned))),
        wait_command=f"/wait @{asked} 4h <your question>; resume: <what would let you go on>",
    )


def render(brief: Brief) -> str:
    """Markdown. Nothing is shortened or left out."""
    commands = [_block(brief.accept, "sh")] if brief.accept else []
    blocks = [
        inline(say("# Step {} of change {}", brief.step, brief.change)),
        _bullets(_setting(brief)),
        _section("Paths", _paths(brief)),
        _section(
            "Decisions that belong to others",
            (
                say("{}: editing {} needs the approval of {}", d.name, _all(d.paths), d.owner)
                for d in brief.decisions
            ),
        ),
        _section("These must stay true", (quote(each, _WHOLE) for each in brief.invariants)),
        _section(
            "These must keep working until cleanup",
            (*(promise_line(each, _WHOLE) for each in brief.compatibility), *map(flag_line, brief.flags)),
        ),
        _section("Already decided", map(_log_entry, brief.decision_log)),
        "## Before you push",
        "Run these until they pass:" if commands else "",
        *commands,
        "Run `headbound check`, which judges the plan, scope and base. End each commit message with:",
        _block(brief.trailers, "text"),
        _section("The pull request then needs", _needs(brief)),
        "`headbound status --wait` returns when there is something for you to do.",
        "## When something is unclear",
        "Do not guess or leave your paths. Push what you have, comment this on the pull request, and stop:",
        _block([brief.wait_command], "text"),
        'If the contract lacks a rule, say "contract" in the question: the ledger counts those stops.',
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _block(entries: Iterable[str], language: str) -> str:
    return fenced("\n".join(entry.strip() for entry in entries), language)


def _bullets(lines: Iterable[Text]) -> str:
    return "\n".join(f"- {inline(line)}" for line in lines if line)


def _section(title: str, lines: Iterable[Text]) -> str:
    body = _bullets(lines)
    return body and f"## {title}\n\n{body}"


def _all(names: Iterable[str]) -> Text:
    return joined(((Span("code", visible(name)),) for name in names), ", ") or say("nothing")


def _setting(brief: Brief) -> list[Text]:
    source = say(", of {} in {}", _all(brief.contract_paths), brief.contract_repository or "")
    freshness = {
        "strict": "the branch must contain its target's tip",
        "paths": "the branch may be behind, unless the missing commits touch your paths or the contract",
        "loose": "the branch need only contain the base",
    }[brief.freshness]
    return [
        say("Repository: {}, merging into {}", brief.repository, brief.branch or say("its default branch")),
        say("Base: {}; {}", brief.base or say("the tip"), say(freshness)),
        say("Contract revision: {}{}", brief.contract_revision, source if brief.contract_paths else ()),
        say("Plan: commit {}, coordinated by {}", short(brief.plan_commit), brief.coordinator),
        say("Only {} may open the pull request", brief.agent) if brief.agent else (),
        say("Role: {}", brief.role) if brief.role else (),
    ]


def _paths(brief: Brief) -> list[Text]:
    return [
        say("You may edit: {}", _all(brief.owns)),
        () if brief.role_paths is None else say("Your role narrows that to: {}", _all(brief.role_paths)),
        say("Never edit: {}, or the plan's own files", _all((*brief.forbidden, *brief.protected))),
        *(
            say("Regenerate, never hand-edit: {} (check {})", _all(paths), by)
            for by, paths in brief.generated.items()
        ),
        *(say("Keep {} identical to the contract's {}", copy.path, copy.original) for copy in brief.copies),
    ]


def _log_entry(entry: LogEntry) -> Text:
    parts = {
        "{}": quote(entry.decision, _WHOLE),
        "affects: {}": _all(entry.affected_artifact) if entry.affected_artifact else (),
        "evidence: {}": entry.evidence and quote(entry.evidence, _WHOLE),
        "rejected: {}": entry.rejected_alternative and quote(entry.rejected_alternative, _WHOLE),
        "no longer holds when: {}": entry.invalidate_when and quote(entry.invalidate_when, _WHOLE),
    }
    return joined((say(label, text) for label, text in parts.items() if text), " | ")


def _needs(brief: Brief) -> list[Text]:
    checks = (
        say("every workflow that runs") if brief.checks is None else _all(need.name for need in brief.checks)
    )
    return [
        say("Checks: {}", checks),
        say("Approvals: {}", brief.approvals),
        *(
            say(
                "Proof {}{}",
                need.name,
                say(", together with {}", _all(need.with_steps)) if need.with_steps else (),
            )
            for need in brief.proof
        ),
        *(
            say("Step {} {}", step, say(state or "merged, and deployed if its repository deploys"))
            for step, state in brief.after.items()
        ),
        say("A passing receipt {}", brief.remove_after) if brief.remove_after else (),
    ]
