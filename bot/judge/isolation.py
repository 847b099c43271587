"""The isolation gate: one step, one pull request, one agent, one workspace."""

from collections.abc import Iterator

from bot.judge import findings as f
from bot.judge.case import Case
from bot.judge.claims import age, agent_for, contenders, may_hold, step_of
from bot.judge.snapshot import Candidate, ChangeFacts, Snapshot, is_bot
from bot.judge.verdict import Outcome, RoleDeprecated
from bot.plan.pin import Pin
from bot.roles.model import assign


def judge_isolation(case: Case, out: Outcome) -> None:
    pull = case.snapshot.pull
    agent = agent_for(case.manifest, case.step, case.facts)
    if agent and pull.author != agent:
        out.findings.append(f.WrongAuthor(agent))
    if pull.outsider and pull.author != agent:
        out.findings.append(f.OutsideFork())

    others = list(_other_work(case))
    older = [
        other
        for other, step in others
        if step == case.step.name
        and other.pin.change == case.manifest.change_id
        and age(other) < (pull.created_at, pull.number)
    ]
    if older:
        out.findings.append(f.StepHeld(min(older, key=age)))

    out.findings.extend(_foreign_pushes(case))
    own_commits = {commit.sha for commit in case.snapshot.diff.commits}
    for other, step in others:
        same_step = (other.pin.change, step) == (case.manifest.change_id, case.step.name)
        if pull.is_in(other.repo) and other.head in own_commits and not same_step:
            out.findings.append(f.ContainsOtherStep(other, step))
        workspace = case.pin.workspace
        if (
            workspace
            and other.pin.workspace == workspace
            and (other.author, other.pin.run) != (pull.author, case.pin.run)
        ):
            out.findings.append(f.SharedWorkspace(workspace, other))


def entangled_changes(snapshot: Snapshot, pin: Pin) -> set[str]:
    """The other changes whose manifests decide whether a pull request of theirs counts against this one."""
    own_commits = {commit.sha for commit in snapshot.diff.commits}
    return {
        other.pin.change
        for other in snapshot.changes.get(pin.change, ChangeFacts()).candidates
        if other.head in own_commits or (pin.workspace and other.pin.workspace == pin.workspace)
    } - {pin.change}


def _other_work(case: Case) -> Iterator[tuple[Candidate, str]]:
    """Every other open pull request that may hold a step of a live change, with that step."""
    pull = case.snapshot.pull
    for step_name, candidates in contenders(case.manifest, case.facts).items():
        yield from (
            (each, step_name)
            for each in candidates
            if not (pull.is_in(each.repo) and each.number == pull.number)
        )
    for candidate in case.facts.candidates:
        manifest = case.plan.manifests.get(candidate.pin.change)
        if manifest is None or manifest.closed or manifest.change_id == case.manifest.change_id:
            continue
        step = step_of(manifest, candidate)
        if step and may_hold(candidate.author, candidate.outsider, step.agent):
            yield candidate, step.name


def _foreign_pushes(case: Case) -> Iterator[f.ForeignPush]:
    steps_by_agent = {step.agent: step.name for step in case.manifest.steps if step.agent}
    for name, progress in case.progress.items():
        for pull in (progress.holder, progress.merged):
            if pull and is_bot(pull.author):
                steps_by_agent.setdefault(pull.author, name)
    ours = (case.snapshot.pull.author, case.step.agent)
    for login, push in {push.by: push for push in case.snapshot.pushes}.items():
        if login and login not in ours and steps_by_agent.get(login, case.step.name) != case.step.name:
            yield f.ForeignPush(login, steps_by_agent[login], push.after)


def judge_role(case: Case, out: Outcome) -> None:
    name, given = case.step.role, case.pin.role
    if name is None:
        return
    role = case.plan.roles.get(name)
    assigned = assign(role, case.manifest.change_id, case.step.name) if role else None
    expected = f"{name}@{assigned.version}" if assigned else None
    given_name, _, given_version = (given or "").partition("@")
    version = role.version(given_version) if role else None
    if given is None:
        out.findings.append(f.RoleRefused(name, given, "no_trailer", expected))
    elif given_name != name:
        out.findings.append(f.RoleRefused(name, given, "other_role", expected))
    elif version is None:
        out.findings.append(f.RoleRefused(name, given, "missing", expected))
    elif version.stage in ("draft", "retired"):
        out.findings.append(
            f.RoleRefused(name, given, "draft" if version.stage == "draft" else "retired", expected)
        )
    else:
        if version.stage == "deprecated":
            out.notes.append(RoleDeprecated(given))
        permitted = version.permissions.paths
        outside = (
            ()
            if permitted is None
            else tuple(p for p in case.snapshot.diff.paths if not permitted.matches(p))
        )
        if outside:
            out.findings.append(f.RoleRefused(name, given, "paths", expected, outside))
