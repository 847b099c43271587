"""Strips a private plan from a verdict before any words are chosen, for a public repository.

Only what is listed here gets through, so a new kind of finding or note is withheld until someone decides.
"""

from msgspec.structs import replace

from bot.judge import findings as f
from bot.judge import verdict as v
from bot.judge.snapshot import is_bot
from bot.judge.verdict import Verdict
from bot.plan.model import Step
from bot.render.actions import CI, NOBODY, REVIEWER, author, coordinator, repin, shell
from bot.render.explanation import Action, Item
from bot.render.phrasebook import FINDINGS, details
from bot.render.text import code, say
from bot.render.words.plan import hotfix

_PUBLIC_FINDINGS = (
    *(f.NeedsGitHub, f.StatusCapReached, f.NoPlansRepository, f.PinNotOnDefaultBranch, f.BadTrailer),
    *(f.PinOnlyInDescription, f.PolicyRequiresPin, f.OutsideFork, f.StepHeld, f.BlockedByOther),
    *(f.PathsOutOfScope, f.Draft, f.Waiting, f.WaitExpired, f.PullClosed, f.HeadLeft),
    *(f.CheckFailed, f.RetriesExceeded, f.StaleCheck, f.CheckPending),
    *(f.StaleApproval, f.ChangesRequested, f.TooFewApprovals),
)
_PUBLIC_NOTES = (v.IgnoredEvidence, v.IgnoredApproval, v.ScopeApproved, v.Solo)

_TITLES = {
    "undecided": "GitHub could not be read in full; Headbound keeps trying",
    "invalid_plan": "The pin or the plan is invalid",
    "unplanned": "This work must pin a plan",
    "stale_plan": "The plan for this step has changed or ended",
    "isolation_failed": "This work is not kept apart as the plan demands",
    "scope_drift": "A file is not as the plan demands",
    "waiting": "Waiting for other work in the plan",
    "stale_base": "The plan needs another base or target branch",
    "stale_evidence": "A proof is out of date",
    "review_pending": "Waiting for the approval of an owner whom the plan names",
    "outcome_failed": "A proof did not pass",
    "outcome_unverified": "Waiting for proof that the change works",
    "out_of_sequence": "Other work in the plan must land first",
}
_ACTORS = {
    "undecided": NOBODY,
    "waiting": NOBODY,
    "stale_evidence": CI,
    "outcome_unverified": CI,
    "review_pending": REVIEWER,
}


class Withheld(f.Finding, frozen=True):
    """Stands for a finding that would reveal the plan."""

    their_verdict: str
    their_gate: f.Gate
    paths: tuple[str, ...] = ()

    @property
    def verdict(self) -> str:  # type: ignore[override]
        return self.their_verdict

    @property
    def gate(self) -> f.Gate:  # type: ignore[override]
        return self.their_gate


@FINDINGS.each(Withheld)
def _withheld(finding: Withheld, verdict: Verdict) -> Item:
    name = finding.verdict
    title = say(_TITLES.get(name, "The plan is not met"))
    who = _ACTORS.get(name) or (coordinator if name in ("invalid_plan", "out_of_sequence") else author)(
        verdict
    )
    files = say(" It concerns:") if finding.paths else ()
    text = say("The details are on Headbound's board. With access to the plan, this prints them too:")
    otherwise = None
    if name == "unplanned" and not is_bot(verdict.pull.author):
        otherwise = hotfix(verdict)
    elif name == "stale_plan":
        otherwise = repin(verdict, say("See what changed and pin the current plan."))
    return Item(
        title=title,
        otherwise=otherwise,
        fact=say("{}. The plan is private, so this public page says no more.{}", title, files),
        **details(finding.paths, code),
        action=Action(who, text, shell("headbound", "status", verdict.pull.url or str(verdict.pull.number))),
    )


def redacted(verdict: Verdict) -> Verdict:
    step, pin = verdict.step, verdict.pin
    findings = dict.fromkeys(_finding(finding, verdict) for finding in verdict.findings)
    notes = [note for note in verdict.notes if isinstance(note, _PUBLIC_NOTES)]
    hotfixes = [replace(note, coordinators=()) for note in verdict.notes if isinstance(note, v.Hotfix)]
    if step:
        # The pin is in a public commit, so the step's name is known if the pin gives it.
        name = (pin and pin.step) or ""
        step = Step(name=name, repo=step.repo, checks=step.checks, generated=step.generated)
    return Verdict(
        pull=verdict.pull,
        kind=verdict.kind,
        commit=verdict.commit,
        findings=tuple(findings),
        notes=(*notes, *hotfixes),
        gates=verdict.gates,
        exhibits=tuple(own for each in verdict.exhibits if (own := _exhibit(each, verdict))),
        pin=pin,
        step=step,
        discreet=True,
    )


def _is_here(url: str, verdict: Verdict) -> bool:
    repository, found, _ = verdict.pull.url.rpartition("/pull/")
    return bool(found) and url.startswith(f"{repository}/")


def _is_plain_proof(name: str, verdict: Verdict) -> bool:
    needs = (verdict.step and verdict.step.proof) or ()
    return any(need.name == name and not need.with_steps for need in needs)


def _exhibit(exhibit: v.Exhibit, verdict: Verdict) -> v.Exhibit | None:
    if exhibit.gate in ("checks", "review"):
        return exhibit
    if exhibit.state != "pending" and _is_here(exhibit.url, verdict):
        return exhibit
    # Its link may lead to a receipt in the private repository.
    return replace(exhibit, url="") if _is_plain_proof(exhibit.name, verdict) else None


def _finding(finding: f.Finding, verdict: Verdict) -> f.Finding:
    paths: tuple[str, ...] = ()
    match finding:
        case _ if isinstance(finding, _PUBLIC_FINDINGS):
            return finding
        case f.Behind() | f.LacksBase():
            return f.Behind(finding.tip, (), ("",) if finding.wait_for else ())
        case f.ProofPending() | f.StaleProof() if _is_plain_proof(finding.name, verdict):
            return finding
        case f.ProofFailed() if _is_here(finding.url, verdict):
            return finding
        case f.ProofFailed() if _is_plain_proof(finding.name, verdict):
            return replace(finding, url="")
        case f.TouchesOwnedPaths() | f.OwnerApprovalMissing() | f.RoleRefused():
            paths = finding.paths
        case f.CopyDiffers():
            paths = (finding.path,)
    return Withheld(finding.verdict, finding.gate, paths)
