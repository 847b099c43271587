"""What the commands for agents and pipelines share: where the plans are, and how failures are told."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path

from bot.cli.common import CommandError, one_line
from bot.github.errors import GitHubError, Refused
from bot.local.clone import Clone, NoRepository
from bot.local.git import GitFailed, LocalError
from bot.local.plans import ClonePlans, PlanSource
from bot.plan.location import Location

Run = Callable[[argparse.Namespace], int]

_ON_GITHUB = re.compile(r"\w[\w.-]*/[\w.-]+(:[^\s:]+)?")


def add_common(parser: argparse.ArgumentParser, example: str, exit_codes: dict[int, str]) -> None:
    parser.add_argument(
        "--plans",
        metavar="WHERE",
        help="the plans folder in a clone, or OWNER/REPO[:FOLDER] on GitHub "
        "(default: git config headbound.plans, HEADBOUND_PLANS, then OWNER/plans)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with a versioned `schema`")
    codes = "".join(f"\n  {code}  {meaning}" for code, meaning in sorted(exit_codes.items()))
    parser.epilog = f"example:\n  {example}\n\nexit codes:{codes}"


def add_repo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--repo", metavar="NAME", help="this repository's name in the plan (default: its remote's)"
    )


def repo_name(args: argparse.Namespace, clone: Clone) -> str:
    name: str = args.repo or clone.config.get("headbound.repo") or clone.address[1]
    return name.rpartition("/")[2].lower()


def plainly(run: Run) -> Run:
    """Whatever git, GitHub or the disk refuses ends the command with one line."""

    @wraps(run)
    def guarded(args: argparse.Namespace) -> int:
        try:
            return run(args)
        except Refused as error:
            fix = "; check GH_TOKEN, or run `gh auth login`" if error.status == 401 else ""
            raise CommandError(f"{error}{fix}") from None
        except (LocalError, GitHubError) as error:
            raise CommandError(str(error)) from None
        except OSError as error:
            if error.filename is None:
                raise
            raise CommandError(f"cannot use {error.filename}: {error.strerror}; check the path") from None

    return guarded


def warn(message: str) -> None:
    print(f"warning: {one_line(message)}", file=sys.stderr)


def clone_here() -> Clone | None:
    try:
        return Clone()
    except NoRepository:
        return None


def where_plans(args: argparse.Namespace, here: Clone | None, owner: str = "") -> Path | Location | None:
    """None where nothing tells. `owner` is that of a repository which the user named."""
    configured = here.config.get("headbound.plans", "") if here else ""
    text = (args.plans or configured or os.environ.get("HEADBOUND_PLANS", "")).strip()
    if not text:
        owner = owner or os.environ.get("GITHUB_REPOSITORY", "").partition("/")[0].lower()
        owner = owner or (here.address[0] if here else "")
        return Location(owner) if owner else None
    # A path in git's configuration means the same from every folder and worktree.
    path = (here.home if here and configured and not args.plans else Path()) / os.path.expanduser(text)
    if path.is_dir():
        return path.resolve()
    if _ON_GITHUB.fullmatch(text):
        return Location.parse(text)
    raise CommandError(
        f"the plans {text} are no folder and no OWNER/REPO[:FOLDER]; correct --plans or HEADBOUND_PLANS"
    )


def require_where(args: argparse.Namespace, here: Clone | None, owner: str = "") -> Path | Location:
    if where := where_plans(args, here, owner):
        return where
    raise CommandError("nothing here says where the plans are; give --plans, or set HEADBOUND_PLANS")


def github_location(args: argparse.Namespace, here: Clone | None, owner: str = "") -> Location:
    """For a command that reads GitHub anyway, a clone only says which repository holds the plans."""
    where = require_where(args, here, owner)
    if isinstance(where, Location):
        return where
    clone = Clone(where)
    if not clone.remote:
        raise CommandError(f"{where} has no remote, and this command reads GitHub; give --plans OWNER/REPO")
    return Location(*clone.address, clone.prefix)


def fetch(clone: Clone) -> None:
    try:
        clone.fetch()
    except GitFailed as failure:
        warn(f"{clone.root} is used as it was last fetched, since {failure}")


@contextmanager
def open_plans(
    where: Path | Location, here: Clone | None, *, fresh: bool = False, contract: Path | None = None
) -> Iterator[PlanSource]:
    """With `fresh`, a clone is fetched first. `contract` is a clone of a contract's repository."""
    if isinstance(where, Location):
        from bot.local.online import github_plans

        with github_plans(where) as source:
            yield source
        return
    clone = Clone(where)
    if fresh:
        fetch(clone)
    near = [here.root, here.home.parent] if here else []
    yield ClonePlans(clone, [contract, *near] if contract else near)
