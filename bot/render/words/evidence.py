"""Findings about checks, proofs and receipts."""

from bot.judge import findings as f
from bot.judge.verdict import Verdict
from bot.render.actions import CI, about_change, author, coordinator, gh_pr
from bot.render.explanation import Action, Item
from bot.render.phrasebook import FINDINGS, details
from bot.render.text import Text, agree, code, link, listed, quote, say, short

_RESULTS = {
    "failure": "failed",
    "error": "ended in an error",
    "timed_out": "timed out",
    "cancelled": "was cancelled",
    "skipped": "was skipped, which is not a pass",
    "neutral": "ended neutral, which is not a pass",
    "startup_failure": "could not start",
    "action_required": "needs someone to act on it",
    "stale": "never finished",
}


def is_discovered(name: str, verdict: Verdict) -> bool:
    """Needed only because it runs, while all are starting up. Naming it then would cost a write at each start."""
    step = verdict.step
    if any(each.gate == "checks" and each.state == "passed" for each in verdict.exhibits):
        return False
    return bool(step and step.checks is None and all(each.check != name for each in step.generated))


def _ending(name: str, result: str, url: str, last_good: str | None = None) -> Text:
    how = say(_RESULTS[result]) if result in _RESULTS else say("ended as {}", result)
    history = say("; it last passed on {}", short(last_good)) if last_good else ()
    return say("{} {}{}", code(name, url), how, history)


def _fix(verdict: Verdict) -> Action:
    text = say("Read the output, fix the cause and push. If the run itself was at fault, run it again.")
    return Action(author(verdict), text, "" if verdict.kind == "group" else gh_pr(verdict, "checks"))


@FINDINGS.together(f.CheckFailed)
def _checks_failed(checks: list[f.CheckFailed], verdict: Verdict) -> Item:
    names = [check.name for check in checks]
    return Item(
        title=say("{} {} did not pass", agree(names, "Check", "Checks"), listed(names, most=3)),
        fact=say("{} must pass on {}:", agree(names, "This check", "These checks"), short(verdict.commit)),
        **details(checks, lambda check: _ending(check.name, check.result, check.url, check.last_good)),
        action=_fix(verdict),
    )


@FINDINGS.each(f.RetriesExceeded)
def _retries_exceeded(finding: f.RetriesExceeded, verdict: Verdict) -> Item:
    failure = finding.failure
    lines = (
        say("Failed stage: {}", _ending(failure.name, failure.result, "")),
        say("Input commit: {}", short(failure.commit)),
        say("Last good commit: {}", short(finding.last_good) if finding.last_good else say("none known")),
        *([link("Output of the failed run", failure.url)] if failure.url else []),
    )
    return Item(
        title=say("Check {} passed only after too many re-runs", finding.name),
        fact=say(
            "{} was run again after {} {} {}, and the plan allows {}:",
            finding.name,
            finding.used,
            quote(finding.kind),
            agree(finding.used, "failure", "failures"),
            finding.budget,
        ),
        details=lines,
        action=Action(
            author(verdict), say("Fix the cause and push. More re-runs of this commit will not help.")
        ),
    )


@FINDINGS.together(f.CheckPending)
def _checks_pending(checks: list[f.CheckPending], verdict: Verdict) -> Item:
    names = [check.name for check in checks if check.name and not is_discovered(check.name, verdict)]
    head = short(verdict.commit)
    fact = say("{} {} yet to pass on {}.", listed(names), agree(names, "has", "have"), head)
    if not names:
        fact = say("Every workflow on {} must end, none may fail, and at least one check must pass.", head)
    event = "merge_group" if verdict.kind == "group" else "pull_request"
    advice = say("Finish running. If nothing starts, see that the workflow runs on {}.", event)
    return Item(title=say("Waiting for the required checks"), fact=fact, action=Action(CI, advice))


def _stale(runs: list[f.StaleCheck] | list[f.StaleProof], verdict: Verdict, title: str) -> Item:
    names, head = [run.name for run in runs], short(verdict.commit)
    them = agree(names, "it", "them")
    if runs[0].commit == verdict.commit:
        return Item(
            title=say("{} from before the pin must run again", say(title)),
            fact=say("{} began before `/pin`, and only later evidence counts.", listed(names)),
            action=Action(author(verdict), say("Run {} again on {}.", them, head)),
        )
    earlier = listed(short(run.commit) for run in runs)
    return Item(
        title=say("{} ran on an earlier commit and must pass on this one", say(title)),
        fact=say("{} ran on {}, and the head is now {}.", listed(names), earlier, head),
        action=Action(CI, say("Run {} on {}. A push usually starts that by itself.", them, head)),
    )


@FINDINGS.together(f.StaleCheck, by=lambda check: check.commit)
def _stale_checks(checks: list[f.StaleCheck], verdict: Verdict) -> Item:
    return _stale(checks, verdict, "Checks")


@FINDINGS.together(f.StaleProof, by=lambda proof: proof.commit)
def _stale_proofs(proofs: list[f.StaleProof], verdict: Verdict) -> Item:
    return _stale(proofs, verdict, "Proofs")


def _attest(verdict: Verdict, name: str) -> Action:
    text = say("Run {} on the commits that this prints, and record the result with `headbound attest`.", name)
    return Action(CI, text, about_change(verdict, "combination"))


def _move(moved: f.Moved) -> Text:
    if moved.now:
        return say("Step {} moved from {} to {}", moved.step, short(moved.was), short(moved.now))
    return say("Step {} was at {} and has no pull request now", moved.step, short(moved.was))


@FINDINGS.each(f.StaleReceipt)
def _stale_receipt(finding: f.StaleReceipt, verdict: Verdict) -> Item:
    lines = [_move(moved) for moved in finding.moved]
    if finding.contract_revision:
        now = say(", and the plan is at {}", verdict.manifest.contract_revision) if verdict.manifest else ()
        lines.insert(0, say("It is for contract revision {}{}", finding.contract_revision, now))
    return Item(
        title=say("The receipt for {} is out of date", finding.name),
        fact=say("The receipt for {} no longer counts:", code(finding.name, finding.url)),
        **details(lines or [say("It was written before `/pin`")], lambda line: line),
        action=_attest(verdict, finding.name),
    )


@FINDINGS.together(f.ProofFailed)
def _proofs_failed(proofs: list[f.ProofFailed], verdict: Verdict) -> Item:
    names = [proof.name for proof in proofs]
    return Item(
        title=say("{} {} did not pass", agree(names, "Proof", "Proofs"), listed(names, most=3)),
        fact=say("The plan needs proof that {} works with the rest of the change:", short(verdict.commit)),
        **details(proofs, lambda proof: _ending(proof.name, proof.result, proof.url)),
        action=Action(author(verdict), say("Read the output, fix the cause and push.")),
        otherwise=Action(
            coordinator(verdict), say("If the fault lies in another step or the contract, revise the plan.")
        ),
    )


@FINDINGS.together(f.ProofPending, by=lambda proof: (proof.with_steps and proof, proof.anywhere))
def _proofs_pending(proofs: list[f.ProofPending], verdict: Verdict) -> Item:
    first, names, head = proofs[0], [proof.name for proof in proofs], short(verdict.commit)
    title = say("Waiting for proof that the change works")
    if first.with_steps:
        fact = say("{} needs a receipt for {} together with {}.", first.name, head, listed(first.with_steps))
        return Item(title=title, fact=fact, action=_attest(verdict, first.name))
    where = (
        say("any step's current commit, which the last step must wait for") if first.anywhere else code(head)
    )
    return Item(
        title=title,
        fact=say("{} {} yet to pass on {}.", listed(names), agree(names, "has", "have"), where),
        **details(
            [proof.failed_elsewhere for proof in proofs if proof.failed_elsewhere],
            lambda run: say(
                "{} on another step's commit, {}", _ending(run.name, run.result, run.url), short(run.commit)
            ),
        ),
        action=Action(CI, say("Pass a check of that name, or record a receipt with `headbound attest`.")),
    )
