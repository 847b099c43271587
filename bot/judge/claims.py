"""Which pull request holds which step."""

from collections.abc import Iterable

from bot.judge.snapshot import Candidate, ChangeFacts, Pull, StepFacts
from bot.plan.model import Manifest, Step
from bot.plan.pin import Pin


def steps_in(manifest: Manifest, repos: Iterable[str]) -> list[Step]:
    names = set(repos)
    return [step for step in manifest.steps if step.repo in names]


def steps_of_pull(manifest: Manifest, pull: Pull) -> list[Step]:
    return steps_in(manifest, {pull.repo, *pull.aliases})


def choose_step(choices: list[Step], pin: Pin) -> Step | None:
    if pin.step is None:
        return choices[0] if len(choices) == 1 else None
    return next((step for step in choices if step.name == pin.step), None)


def step_of(manifest: Manifest, candidate: Candidate) -> Step | None:
    if candidate.pin.change != manifest.change_id:
        return None
    if candidate.pin.step is None:
        return choose_step(steps_in(manifest, [candidate.repo]), candidate.pin)
    step = manifest.step(candidate.pin.step)
    return step if step and step.repo == candidate.repo else None


def age(candidate: Candidate) -> tuple[float, int]:
    return candidate.created_at, candidate.number


def agent_for(manifest: Manifest, step: Step, facts: ChangeFacts) -> str | None:
    """The login that may open the step. Under `single_owner`, whoever began the change, if none is named."""
    if step.agent or manifest.mode != "single_owner":
        return step.agent
    if manifest.agents:
        return min(manifest.agents)
    merged = (merge.candidate for each in facts.steps.values() for merge in each.merges)
    begun = [pull for pull in (*facts.candidates, *merged) if step_of(manifest, pull) and not pull.outsider]
    return min(begun, key=age).author if begun else None


def may_hold(author: str, outsider: bool, agent: str | None) -> bool:
    return author == agent if agent else not outsider


def contenders(manifest: Manifest, facts: ChangeFacts) -> dict[str, list[Candidate]]:
    """For each step, the open pull requests that may hold it, oldest first. The first does."""
    agents = {step.name: agent_for(manifest, step, facts) for step in manifest.steps}
    by_step: dict[str, list[Candidate]] = {name: [] for name in agents}
    ours = (each for each in facts.candidates if each.pin.change == manifest.change_id)
    for candidate in sorted(ours, key=age):
        step = step_of(manifest, candidate)
        if step is None or not may_hold(candidate.author, candidate.outsider, agents[step.name]):
            continue
        if not is_backport(candidate.target, facts.steps.get(step.name, StepFacts())):
            by_step[step.name].append(candidate)
    return by_step


def is_backport(target: str, facts: StepFacts) -> bool:
    return bool(facts.merges) and target != facts.branch
