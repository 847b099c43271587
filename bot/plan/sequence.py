"""Turns a manifest's `repositories` and `sequence` into steps, and checks how the steps relate."""

from graphlib import CycleError
from typing import Any

from msgspec.structs import replace

from bot.plan.document import Problems, nearest, quote, suggest
from bot.plan.inherited import Areas, read_needs, read_settings, unique
from bot.plan.model import After, Policy, Step
from bot.plan.order import in_sequence, predecessors, same_target
from bot.plan.overlap import TooManyPatterns, overlaps
from bot.plan.shapes import Fields


def by_name(entries: tuple[Fields, ...], kind: str, problems: Problems) -> dict[str, Fields]:
    named: dict[str, Fields] = {}
    for entry in entries:
        if "name" in entry and (first := named.setdefault(entry["name"], entry)) is not entry:
            problems.add(
                entry.line, f"repeated {kind} {quote(entry['name'])}; it is also on line {first.line}"
            )
    return named


class Sequence:
    """`steps` is complete, and in order, only if no problem was found."""

    def __init__(self, change: Fields, policy: Policy, problems: Problems) -> None:
        self._change = change
        self._problems = problems
        self._areas = Areas(change.get("areas", {}), problems)
        self.repositories = by_name(change.get("repositories", ()), "repository", problems)
        self.written = by_name(change.get("sequence", ()), "step", problems)
        defaults = {
            key: getattr(policy, key)
            for key in ("approvals", "freshness", "checks", "forbidden", "generated")
        }
        self._inherited = {name: defaults | self._settings(each) for name, each in self.repositories.items()}
        steps: dict[str, Step] = {}
        for name, fields in self.written.items():
            steps[name] = self._step(name, fields, previous=next(reversed(steps), None))
        for step in steps.values():
            self._check_waits(step, steps)
            self._check_seams(self.written[step.name], steps, step)
        self._check_seams(change, steps, None)
        self._check_cleanup(steps)
        self.steps = self._ordered(self._with_single_owner(list(steps.values())))

    def check_repository(self, name: str, line: int) -> None:
        if self.repositories and name not in self.repositories:
            self._problems.add(
                line, f"{quote(name)} is not in `repositories`{suggest(name, self.repositories)}"
            )

    def _settings(self, fields: Fields) -> dict[str, Any]:
        owns = {"owns": self._areas.grant(fields)} if "owns" in fields else {}
        return read_settings(fields, self._problems) | owns

    def _step(self, name: str, fields: Fields, previous: str | None) -> Step:
        repo = self._repo(name, fields)
        environment = fields.get("environment", "production").lower()
        return Step(
            name=name,
            repo=repo,
            after=self._after(fields, previous),
            carried=unique(fields, "carried"),
            proof=read_needs(fields["proof"], self._problems) if "proof" in fields else None,
            environment=None if environment == "none" else environment,
            **{
                key: fields[key] for key in ("agent", "role", "accept", "observe", "cleanup") if key in fields
            },
            **self._inherited.get(repo, {}) | self._settings(fields),
        )

    def _repo(self, name: str, fields: Fields) -> str:
        if "repo" in fields.written:
            repo: str = fields.get("repo", "")
            if repo:
                self.check_repository(repo, fields.line_of("repo"))
            return repo
        repo = max((each for each in self.repositories if name.lower().startswith(each)), key=len, default="")
        if not repo and self.repositories:
            likely = nearest(name, self.repositories) or next(iter(self.repositories))
            self._problems.add(
                fields.line,
                f"step {quote(name)} starts with no repository's name; "
                f"start it with one, such as {quote(likely)}, or add `repo: {likely}`",
            )
        return repo

    def _after(self, fields: Fields, previous: str | None) -> tuple[After, ...]:
        if "after" not in fields.written:
            return (After(previous),) if previous else ()
        waits: dict[str, After] = {}
        for entry in fields.get("after", ()):
            if "step" in entry and self._is_step(entry["step"], entry.line_of("step")):
                wait = After(entry["step"], entry.get("state"))
                if waits.setdefault(wait.step, wait) != wait:
                    self._problems.add(entry.line, f"{quote(wait.step)} is listed twice in `after`; keep one")
        return tuple(waits.values())

    def _is_step(self, name: str, line: int) -> bool:
        if name not in self.written:
            self._problems.add(line, f"unknown step {quote(name)}{suggest(name, self.written)}")
        return name in self.written

    def _check_waits(self, step: Step, steps: dict[str, Step]) -> None:
        for after in step.after:
            other = steps[after.step]
            if other.cleanup and not step.cleanup:
                cause = ", a cleanup step; move it above that step, or give it `cleanup: true` too"
            elif after.state == "observed" and "observe" not in self.written[other.name].written:
                cause = " to be observed, but that step has no `observe`; name its receipt there"
            elif after.state == "deployed" and other.environment is None:
                cause = " to be deployed, but that step has `environment: none`; use `state: merged`"
            else:
                continue
            line = self.written[step.name].line_of("after")
            self._problems.add(line, f"{quote(step.name)} waits for {quote(other.name)}{cause}")

    def _check_seams(self, fields: Fields, steps: dict[str, Step], step: Step | None) -> None:
        for proof in fields.get("proof", ()):
            for name in proof.get("with", ()):
                line = proof.line_of("with", name)
                if not self._is_step(name, line):
                    continue
                if step and name == step.name:
                    self._problems.add(line, f"`with` lists the other steps of a seam; remove {quote(name)}")
                elif steps[name].cleanup and not (step and step.cleanup):
                    self._problems.add(
                        line,
                        f"`with` names the cleanup step {quote(name)}, which comes only after this proof",
                    )

    def _check_cleanup(self, steps: dict[str, Step]) -> None:
        for step in steps.values():
            line = self.written[step.name].line_of("cleanup")
            if step.cleanup and "remove_after" not in self._change.written:
                self._problems.add(
                    line, "a cleanup step waits for a receipt; name it in the change's `remove_after`"
                )
            if all(each.cleanup for each in steps.values()):
                self._problems.add(
                    line, "every step is a cleanup step; put the steps that it cleans up after first"
                )

    def _with_single_owner(self, steps: list[Step]) -> list[Step]:
        named = [step for step in steps if step.agent]
        if self._change.get("mode") != "single_owner" or not named:
            return steps
        owner = named[0].agent
        for step in named:
            if step.agent != owner:
                self._problems.add(
                    self.written[step.name].line_of("agent"),
                    f"`mode: single_owner` has one agent, but {quote(named[0].name)} names `{owner}` "
                    f"and {quote(step.name)} names `{step.agent}`; keep one, or use `mode: parallel`",
                )
        return [replace(step, agent=owner) for step in steps]

    def _ordered(self, steps: list[Step]) -> tuple[Step, ...]:
        try:
            ordered = in_sequence(steps)
        except CycleError as error:
            cycle = error.args[1][::-1]
            written = next(self.written[name] for name in cycle if "after" in self.written[name])
            self._problems.add(
                written.line_of("after"),
                f"steps wait for each other in a cycle: {' -> '.join(cycle)}; "
                "a step without `after` waits for the one above it, and `after: []` waits for none",
            )
            return tuple(steps)
        self._check_ownership(ordered)
        return ordered

    def _check_ownership(self, steps: tuple[Step, ...]) -> None:
        before = predecessors(steps)

        def unordered(i: int, j: int) -> bool:
            return steps[i].name not in before[steps[j].name] and same_target(steps[i], steps[j])

        try:
            shared = overlaps([step.owns for step in steps], unordered)
        except TooManyPatterns:
            self._problems.add(
                self._change.line_of("sequence"),
                "unordered steps own too many wildcard patterns to be compared; "
                "start the patterns with a folder, or order the steps with `after`",
            )
            return
        for (i, j), path in shared.items():
            fields = self.written[steps[j].name]
            # A misspelt `after` is reported already, and is the likelier cause.
            if "after" not in fields.written or len(fields.get("after", [None])) == len(steps[j].after):
                self._problems.add(
                    fields.line_of("owns"),
                    f"{quote(steps[i].name)} and {quote(steps[j].name)} both own {quote(path)} in "
                    f"{quote(steps[j].repo)}, and neither comes after the other; order them with `after`, "
                    "or give each its own `owns`",
                )
