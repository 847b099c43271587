"""Reads a change's manifest, in its short or long form."""

import re

from msgspec import Struct
from msgspec.structs import replace

from bot.plan.document import Problems, quote
from bot.plan.folder import classify
from bot.plan.formats import MANIFEST, read_versioned
from bot.plan.inherited import read_needs, read_patterns
from bot.plan.model import Contract, Copy, Decision, Flag, Manifest, Policy, Promise, RetryBudget, Step
from bot.plan.pin import COMMIT
from bot.plan.sequence import Sequence, by_name
from bot.plan.shapes import Fields

_AS_WRITTEN = ("closed", "invariants", "mode", "wave", "remove_after")


class Source(Struct, frozen=True):
    """A manifest with where its parts were written, which warnings need."""

    manifest: Manifest
    file: str
    change: Fields
    repositories: dict[str, Fields]
    steps: dict[str, Fields]


def read_manifest(data: bytes, file: str, policy: Policy) -> Manifest:
    """Raises document.Invalid, with every error. A `file` in changes/ must be named for its change."""
    return read_source(data, file, policy).manifest


def read_source(data: bytes, file: str, policy: Policy) -> Source:
    problems = Problems(file)
    root = read_versioned(data, problems)
    if root is None:
        problems.stop(1, "the manifest is empty; `headbound new` writes one to start from")
    change = MANIFEST.read(root, "manifest", problems) or Fields(root)
    _check_file_name(change, problems)
    sequence = Sequence(change, policy, problems)
    revision = _revision(
        change, change.get("contract_revision"), change.line_of("contract_revision"), problems
    )
    manifest = Manifest(
        change_id=change.get("change_id", ""),
        contract_revision=revision,
        coordinator=change.get("coordinator", ""),
        steps=tuple(_carrying(step, revision, change, sequence, problems) for step in sequence.steps),
        contract=_contract(change["contract"], sequence, problems) if "contract" in change else None,
        decisions=_decisions(change, sequence, problems),
        compatibility=tuple(
            Promise(kind, text) for kind, texts in change.get("compatibility", {}).items() for text in texts
        ),
        flags=_flags(change, problems),
        retry=RetryBudget(**change["retry"]) if change.get("retry") else None,
        proof=read_needs(change.get("proof", ()), problems),
        **{key: change[key] for key in _AS_WRITTEN if key in change},
    )
    problems.raise_if_any()
    return Source(manifest, file, change, sequence.repositories, sequence.written)


def _check_file_name(change: Fields, problems: Problems) -> None:
    found = classify("/".join(problems.file.split("/")[-2:]))
    if found and found[0] == "manifest" and change.get("change_id", found[1]) != found[1]:
        problems.add(
            change.line_of("change_id"),
            f"`change_id` is `{change['change_id']}` but the file is named for {quote(found[1])}; "
            "pins find a change by its file, so make the two the same",
        )


def _revision(change: Fields, text: str | None, line: int, problems: Problems) -> str:
    if text is None or "contract" not in change.written:
        return text or ""
    if not re.fullmatch(COMMIT, text):
        problems.add(
            line,
            "with `contract`, `contract_revision` must be a commit of the contract's repository, "
            f"7 to 40 hex digits, not {quote(text)}",
        )
    return text.lower()


def _carrying(step: Step, revision: str, change: Fields, sequence: Sequence, problems: Problems) -> Step:
    # Revisions from before the change had a `contract` need not be commits.
    carried = tuple(
        old.lower() if "contract" in change and re.fullmatch(COMMIT, old) else old for old in step.carried
    )
    if revision in carried:
        problems.add(
            sequence.written[step.name].line_of("carried"),
            f"`carried` lists older contract revisions, but {quote(revision)} is the current one; "
            "list the one under which the step merged",
        )
    return replace(step, carried=carried)


def _contract(fields: Fields, sequence: Sequence, problems: Problems) -> Contract:
    paths = read_patterns(fields, "paths", problems)
    copies = []
    for repo, files in fields.get("copies", {}).items():
        sequence.check_repository(repo, files.line)
        for path, original in files.items():
            copies.append(Copy(repo, path, original))
            if paths and not paths.matches(original):
                problems.add(
                    files.line_of(path),
                    f"{quote(original)} is not among the contract's `paths`; "
                    "an entry reads `path of the copy: path of the original`",
                )
    return Contract(fields.get("repo", ""), paths, tuple(copies))


def _decisions(change: Fields, sequence: Sequence, problems: Problems) -> tuple[Decision, ...]:
    decisions = []
    for name, fields in by_name(change.get("decisions", ()), "decision", problems).items():
        if "repo" in fields:
            sequence.check_repository(fields["repo"], fields.line_of("repo"))
        paths = read_patterns(fields, "paths", problems)
        decisions.append(Decision(name, fields.get("owner", ""), paths, fields.get("repo")))
    return tuple(decisions)


def _flags(change: Fields, problems: Problems) -> tuple[Flag, ...]:
    flags = []
    for name, fields in by_name(change.get("flags", ()), "flag", problems).items():
        if "remove_after" not in fields.written and "remove_after" not in change.written:
            problems.add(
                fields.line, f"flag {quote(name)} has no end; give it, or the change, a `remove_after`"
            )
        remove_after = fields.get("remove_after", change.get("remove_after", ""))
        flags.append(Flag(name, fields.get("owner", ""), remove_after))
    return tuple(flags)
