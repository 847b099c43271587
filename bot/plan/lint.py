"""Checks the files of a plans folder, alone and together. The command and the gate both use it."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from bot.plan.advice import advise, rival_changes
from bot.plan.decisions import read_decision_log
from bot.plan.document import Invalid, quote, suggest
from bot.plan.folder import Kind, classify
from bot.plan.manifest import Source, read_source
from bot.plan.model import Manifest, Policy, Problem
from bot.plan.policy import read_policy

RoleReader = Callable[[bytes, str], object]


class Report(Struct, frozen=True):
    errors: tuple[Problem, ...]
    warnings: tuple[Problem, ...]
    by_file: dict[str, Manifest]  # the valid manifests

    @property
    def manifests(self) -> tuple[Manifest, ...]:
        return tuple(self.by_file.values())


def lint(
    files: Mapping[str, bytes], read_role: RoleReader | None = None, loose: Mapping[str, Kind] | None = None
) -> Report:
    """Paths are relative to the plans folder. Role files are checked only if `read_role` is given.

    `loose` gives the kinds of files that lie outside the folder's layout, such as a draft.
    """
    errors: list[Problem] = []
    warnings: list[Problem] = []
    kinds: dict[str, Kind] = dict(loose or {})
    paths: dict[tuple[Kind, str], str] = {}
    for path in sorted(files.keys() - kinds.keys()):
        if found := classify(path):
            kinds[path] = found[0]
            if (twin := paths.setdefault(found, path)) != path:
                errors += [
                    Problem(one, 1, f"{quote(other)} exists too, and only one can count; delete one of them")
                    for one, other in ((path, twin), (twin, path))
                ]
        elif path.lower().startswith(("changes/", "roles/", "headbound.")) and ".y" in path.lower():
            layout = "`headbound.yml`, `changes/<change_id>.yml` and `roles/<name>.yml`"
            warnings.append(Problem(path, 1, f"the gate does not read this file, only {layout}"))

    policy = Policy()
    sources: list[Source] = []
    for path in sorted(kinds, key=lambda path: (kinds[path] != "policy", path)):
        try:
            if kinds[path] == "policy":
                policy = read_policy(files[path], path)
            elif kinds[path] == "manifest":
                sources.append(read_source(files[path], path, policy))
            elif kinds[path] == "decisions":
                read_decision_log(files[path], path)
            elif read_role:
                read_role(files[path], path)
        except Invalid as invalid:
            errors += invalid.problems

    live = [source for source in sources if not source.manifest.closed]
    warnings += [problem for source in live for problem in advise(source)]
    warnings += rival_changes(live)
    warnings += _missing_files([source for source in live if source.file in paths.values()], paths)
    return Report(_in_order(errors), _in_order(warnings), {each.file: each.manifest for each in sources})


def _missing_files(sources: list[Source], paths: Mapping[tuple[Kind, str], str]) -> list[Problem]:
    roles = [name for kind, name in paths if kind == "role"]
    changes = [name for kind, name in paths if kind == "manifest"]
    return [
        Problem(
            source.file,
            fields.line_of("role"),
            f"there is no `roles/{fields['role']}.yml`, so this step cannot pass"
            f"{suggest(fields['role'], roles)}",
        )
        for source in sources
        for fields in source.steps.values()
        if "role" in fields and fields["role"] not in roles
    ] + [
        Problem(path, 1, f"there is no change {quote(name)} for this decision log{suggest(name, changes)}")
        for (kind, name), path in paths.items()
        if kind == "decisions" and ("manifest", name) not in paths
    ]


def _in_order(problems: list[Problem]) -> tuple[Problem, ...]:
    return tuple(sorted(problems, key=lambda problem: (problem.file, problem.line)))
