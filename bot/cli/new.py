"""`headbound new`: a manifest for a new change, with the repositories' tips as its bases."""

import argparse
import json
import os
import re
import shlex
from pathlib import Path

from msgspec import Struct

from bot.cli.common import CommandError, one_line, print_json
from bot.cli.options import add_common, clone_here, fetch, plainly, where_plans
from bot.judge.plan_files import manifest_files
from bot.local.clone import Clone
from bot.plan.document import Invalid, quote, suggest
from bot.plan.location import Location
from bot.plan.manifest import read_manifest
from bot.plan.model import Policy
from bot.plan.pin import NAME


class Tip(Struct, frozen=True):
    name: str
    base: str
    owner: str


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("change", metavar="CHANGE", help="the new change's id")
    parser.add_argument(
        "repos",
        nargs="+",
        metavar="REPO",
        help="in the order of landing: NAME, OWNER/NAME, or the path of a clone (../api)",
    )
    for option, what in (("--owns", "PATTERN"), ("--checks", "CHECK")):
        parser.add_argument(
            option,
            action="append",
            default=[],
            metavar=f"NAME={what}",
            help="for one repository; repeat it for more",
        )
    parser.add_argument("--coordinator", metavar="TEAM", help="a team or a login (default: the token's)")
    parser.add_argument("--contract-revision", default="1", metavar="REVISION", help="default: 1")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="- prints it (default: changes/CHANGE.yml in the plans' clone, or here)",
    )
    parser.add_argument("--no-fetch", action="store_true", help="use clones as they were last fetched")
    add_common(
        parser,
        "headbound new invoice-currency-v2 billing-api billing-web --coordinator billing-leads \\\n"
        "    --owns billing-api=openapi --owns billing-web=client",
        {0: "the manifest was written", 2: "it exists already, or a repository cannot be read"},
    )


@plainly
def run(args: argparse.Namespace) -> int:
    if not re.fullmatch(NAME, args.change) or args.change.endswith(".decisions"):
        raise CommandError(
            f"{quote(args.change)} is no change id; use up to 100 letters, digits, dots, dashes and underscores"
        )
    here = clone_here()
    where = where_plans(args, here)
    file = None if args.output == "-" else _file(args, where, here)
    tips, coordinator = _read(args, _owner(where))
    text = _manifest(args, tips, coordinator)
    try:
        read_manifest(text.encode(errors="replace"), f"changes/{args.change}.yml", Policy())
    except Invalid as invalid:
        raise CommandError(f"the manifest would be invalid: {invalid.problems[0].message}") from None
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as stream:
            stream.write(text)
    if args.json:
        bases = {tip.name: tip.base for tip in tips}
        print_json(
            "new", {"change": args.change, "file": file and str(file), "bases": bases, "manifest": text}
        )
    elif file:
        shown = one_line(shlex.quote(os.path.relpath(file)))
        print(
            f"Wrote {shown}. Say there what each step owns, check it, and merge it:\n  headbound lint {shown}"
        )
    else:
        print(text, end="")
    return 0


def _owner(where: Path | Location | None) -> str:
    return Clone(where).address[0] if isinstance(where, Path) else (where and where.owner) or ""


def _file(args: argparse.Namespace, where: Path | Location | None, here: Clone | None) -> Path:
    folder = where if isinstance(where, Path) else Path()
    if isinstance(where, Location) and here and here.address == (where.owner, where.repo):
        folder = here.root / where.folder
    files = [Path(args.output)] if args.output else [folder / name for name in manifest_files(args.change)]
    for file in files:
        if file.exists():
            raise CommandError(f"{file} exists already; edit it, or choose another change id")
    return files[0]


def _read(args: argparse.Namespace, owner: str) -> tuple[list[Tip], str]:
    """GitHub is asked only for what no clone and no option gave."""
    found = {repo: _from_clone(Path(repo), not args.no_fetch) for repo in args.repos if _is_path(repo)}
    owner = owner or next((tip.owner for tip in found.values()), "")
    owner = owner or next(
        (repo.partition("/")[0].lower() for repo in args.repos if "/" in repo and repo not in found), ""
    )
    coordinator = args.coordinator
    if (asked := [repo for repo in args.repos if repo not in found]) or not coordinator:
        import asyncio

        tips, coordinator = asyncio.run(_from_github(asked, owner, coordinator))
        found |= zip(asked, tips, strict=True)
    names = [found[repo].name for repo in args.repos]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise CommandError(f"{twice} is given twice; name it once, and add its further steps to `sequence`")
    return [found[repo] for repo in args.repos], coordinator


def _is_path(repo: str) -> bool:
    return os.path.isabs(repo) or repo.split("/")[0] in (".", "..") or (Path(repo) / ".git").exists()


def _from_clone(path: Path, fresh: bool) -> Tip:
    if not path.is_dir():
        raise CommandError(f"{path} is no folder; give a clone's path, or the repository's name")
    clone = Clone(path)
    if fresh:
        fetch(clone)
    return Tip(clone.address[1], clone.require_tip(clone.default_branch), clone.address[0])


async def _from_github(repos: list[str], owner: str, coordinator: str | None) -> tuple[list[Tip], str]:
    from bot.github.client import user_client
    from bot.github.errors import NoToken, Refused
    from bot.local.online import new_session
    from bot.read.repos import read_repo, read_tip
    from bot.read.session import every

    async def tip(text: str) -> Tip:
        named, _, name = text.lower().rpartition("/")
        if not owner:
            raise CommandError(f"nothing here says who owns {name}; write OWNER/{name}, or give --plans")
        if named not in ("", owner):
            raise CommandError(
                f"{text} is not {owner}'s, and a plan speaks for one owner; correct it, or --plans"
            )
        repo = await read_repo(session, owner, name)
        if repo is None:
            raise CommandError(f"{owner}/{name} does not exist, or the token cannot read it; check the name")
        base = await read_tip(session, repo, repo.default_branch) if repo.default_branch else None
        if base is None:
            raise CommandError(f"{owner}/{name} has no commit to be a base; push one first")
        return Tip(repo.name, base, owner)

    try:
        async with user_client() as github:
            session = new_session(github)
            return await every(map(tip, repos)), coordinator or (await github.get("/user"))["login"]
    except (NoToken, Refused) as error:
        if repos and (coordinator or isinstance(error, NoToken) or error.status == 401):
            raise
        raise CommandError("no person's token says who you are; give --coordinator") from None


def _by_repo(option: str, entries: list[str], names: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {name: [] for name in names}
    for entry in entries:
        name, _, value = entry.partition("=")
        if not value:
            raise CommandError(
                f"{option} {quote(entry)} names no repository; write {option} {names[0]}={entry}"
            )
        if name.lower() not in found:
            raise CommandError(
                f"{option} names {quote(name)}, which is not in the change{suggest(name, names)}"
            )
        found[name.lower()].append(value)
    return found


def _scalar(text: str) -> str:
    plain = re.fullmatch(r"\w[\w./-]*", text) and text.lower() != "null"
    return text if plain else json.dumps(text, ensure_ascii=False)


def _list(texts: list[str]) -> str:
    return f"[{', '.join(map(_scalar, texts))}]"


def _manifest(args: argparse.Namespace, tips: list[Tip], coordinator: str) -> str:
    names = [tip.name for tip in tips]
    owns, checks = _by_repo("--owns", args.owns, names), _by_repo("--checks", args.checks, names)
    lines = [
        f"change_id: {_scalar(args.change)}",
        f"contract_revision: {_scalar(args.contract_revision)} # change it whenever the contract changes",
        f"coordinator: {_scalar(coordinator)}",
        "repositories:",
    ]
    for tip in tips:
        lines += [
            f"  - name: {_scalar(tip.name)}",
            f"    base: {tip.base}",
            f"    owns: {_list(owns[tip.name])}"
            + ("" if owns[tip.name] else " # the paths that it may change, such as src/billing"),
            f"    checks: {_list(checks[tip.name])}"
            if checks[tip.name]
            else "    # checks: [build, unit] # without it, every workflow that runs",
        ]
    lines.append("sequence: # each step comes after the one before it")
    for name in names:
        step = re.sub(r"\.+", ".", name).lstrip("._-")
        lines += [f"  - name: {_scalar(step)}", f"    repo: {_scalar(name)}"]
    return "\n".join(lines) + "\n"
