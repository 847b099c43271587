"""headbound lint: checks plans offline."""

import argparse
import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from bot.cli.common import CommandError, one_line, paint, print_json
from bot.plan.document import MAX_BYTES
from bot.plan.folder import Kind, classify
from bot.plan.lint import Report, lint
from bot.plan.model import Manifest, Problem

_SUBFOLDERS = ("changes", "roles")
_YAML = (".yml", ".yaml")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a file, a changes/ folder or a plans folder"
    )
    parser.add_argument("--json", action="store_true", help="print the errors, warnings and plans as JSON")
    parser.epilog = (
        "example:\n  headbound lint changes/invoice-currency-v2.yml\n\n"
        "In GitHub Actions, errors and warnings are printed as annotations.\n\n"
        "exit codes:\n  0  no errors; there may be warnings\n  1  errors\n"
        "  2  a path cannot be read, or holds nothing to check"
    )


def run(args: argparse.Namespace) -> int:
    asked: dict[Path, dict[str, Path]] = {}
    try:
        for path in args.paths:
            for file in _files_in(path):
                root, name = _locate(file)
                asked.setdefault(root, {})[name] = file
        reports = [_lint_folder(root, files) for root, files in asked.items()]
    except OSError as error:
        raise CommandError(f"cannot read {error.filename}: {error.strerror}; check the path") from None
    errors = [problem for report in reports for problem in report.errors]
    warnings = [problem for report in reports for problem in report.warnings]
    manifests = [manifest for report in reports for manifest in report.manifests]
    if args.json:
        plans = [_plan_json(manifest) for manifest in manifests]
        print_json("lint", {"ok": not errors, "errors": errors, "warnings": warnings, "plans": plans})
    else:
        _print_problems(errors, "error")
        _print_problems(warnings, "warning")
        counts = {"file": sum(map(len, asked.values())), "error": len(errors), "warning": len(warnings)}
        print(", ".join(f"{count} {noun}{'' if count == 1 else 's'}" for noun, count in counts.items()))
    return 1 if errors else 0


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = _plan_files(path)
    if not any((path / name).is_dir() for name in _SUBFOLDERS):
        files = _yaml(path.rglob("*") if Path(os.path.abspath(path)).name in _SUBFOLDERS else path.iterdir())
    if not files:
        raise CommandError(f"{path} holds no headbound.yml, changes/ or manifests; give the plans folder")
    return files


def _plan_files(root: Path) -> list[Path]:
    return _yaml(
        [*root.glob("headbound.*"), *(file for name in _SUBFOLDERS for file in (root / name).rglob("*"))]
    )


def _yaml(paths: Iterable[Path]) -> list[Path]:
    return sorted(path for path in paths if path.suffix.lower() in _YAML and not path.is_dir())


def _locate(file: Path) -> tuple[Path, str]:
    """The plans folder that a file belongs to, and its path there."""
    absolute = Path(os.path.abspath(file))
    # Two levels, so that a file in changes/old/ is reported as unread.
    inside = [folder for folder in absolute.parents[:2] if folder.name in _SUBFOLDERS]
    root = inside[0].parent if inside else absolute.parent
    return root, absolute.relative_to(root).as_posix()


def _lint_folder(root: Path, asked: dict[str, Path]) -> Report:
    """Reads the rest of the folder too, so that the answer is the gate's, but reports on what was asked."""
    loose: dict[str, Kind] = {
        name: "decisions" if ".decisions." in name else "manifest"
        for name in asked
        if not classify(name) and ("/" not in name or not name.lower().endswith(_YAML))
    }
    around = _plan_files(root) if asked.keys() - loose.keys() else _yaml(root.glob("headbound.*"))
    paths = {file.relative_to(root).as_posix(): file for file in around} | asked
    any_role = any(name.startswith("roles/") for name in asked)
    report = lint(
        {name: _read(file) for name, file in paths.items()}, _read_role if any_role else None, loose
    )

    def shown(problems: tuple[Problem, ...]) -> tuple[Problem, ...]:
        return tuple(
            replace(problem, file=str(asked.get(problem.file) or os.path.relpath(paths[problem.file])))
            for problem in problems
            if problem.file in asked or classify(problem.file) == ("policy", "headbound")
        )

    manifests = {name: manifest for name, manifest in report.by_file.items() if name in asked}
    return Report(shown(report.errors), shown(report.warnings), manifests)


def _read(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(MAX_BYTES + 1)


def _read_role(data: bytes, file: str) -> object:
    from bot.roles.reading import read_role

    return read_role(data, file)


def _plan_json(manifest: Manifest) -> dict[str, object]:
    steps = [
        {
            "name": step.name,
            "repo": step.repo,
            "base": step.base,
            "owns": step.owns.lines,
            "after": [after.step for after in step.after],
            "proof": list(
                dict.fromkeys(
                    need.name
                    for need in (step.proof or ()) + (manifest.proof if step is manifest.last_step else ())
                )
            ),
        }
        for step in manifest.steps
    ]
    return {"change_id": manifest.change_id, "contract_revision": manifest.contract_revision, "steps": steps}


def _print_problems(problems: list[Problem], level: str) -> None:
    for problem in problems:
        if os.environ.get("GITHUB_ACTIONS") == "true":
            # GitHub places an annotation by its path in the checkout, whatever the working directory.
            file = os.path.relpath(problem.file, os.environ.get("GITHUB_WORKSPACE") or None)
            where = _escape(file).replace(":", "%3A").replace(",", "%2C")
            print(f"::{level} file={where},line={problem.line}::{_escape(problem.message)}")
        else:
            label = paint(level, "red" if level == "error" else "yellow")
            print(f"{one_line(problem.file)}:{problem.line}: {label}: {one_line(problem.message)}")


def _escape(text: str) -> str:
    return one_line(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
