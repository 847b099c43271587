"""`headbound status`: a fresh verdict for a pull request, or the table of a whole change."""

import argparse
import asyncio
import re
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from math import inf
from typing import TypeVar

from bot.cli.common import CommandError, one_line
from bot.cli.options import add_common, clone_here, github_location, plainly, warn
from bot.cli.status_output import show_change, show_pull
from bot.github.client import GitHub, user_client
from bot.github.errors import NotFound, Unavailable
from bot.local.clone import Clone, address_in
from bot.local.online import new_session
from bot.local.standing import ChangeStanding, PullName, PullStanding, change_standing, pull_standing
from bot.plan.pin import NAME
from bot.read.memory import Memory
from bot.read.session import Ask, Incomplete, Session

T = TypeVar("T")

DONE, ACT, PENDING, CLOSED = 0, 1, 3, 4
SLOWEST = 6  # times the first interval: a long wait costs about sixty readings an hour
PATIENCE = 3  # incomplete readings in a row; GitHub may only be lagging

_PULL = re.compile(
    r"(?:https?://[^/]+/)?(?:(?:(?P<owner>[\w.-]+)/)?(?P<repo>[\w.-]+)(?:#|/pull/)|#?)(?P<number>[1-9]\d{0,8})(?:[/?#].*)?",
    re.ASCII,
)


def _seconds(text: str) -> float:
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?)([smh]?)", text)
    if not found or not float(found[1]):
        raise argparse.ArgumentTypeError(f"{text!r} is no duration; write 90, 90s, 15m or 2h")
    return float(found[1]) * {"m": 60, "h": 3600}.get(found[2], 1)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "subject",
        nargs="?",
        metavar="CHANGE | PR",
        help="a change's id; or 12, REPO#12, OWNER/REPO#12 or a URL (default: this branch's pull request)",
    )
    parser.add_argument(
        "--wait", action="store_true", help="return only when there is something to do, or it has ended"
    )
    parser.add_argument(
        "--timeout", type=_seconds, default=inf, metavar="TIME", help="stop waiting after, say, 30m"
    )
    parser.add_argument(
        "--interval",
        type=_seconds,
        default=10.0,
        metavar="TIME",
        help="the first pause, which grows sixfold (default: 10s)",
    )
    add_common(
        parser,
        "headbound status --wait --timeout 30m",
        {
            DONE: "the pull request is green or merged, or the change is finished",
            ACT: "the author has something to do; in a change, a step's author has, or a step can be merged",
            2: "it could not be read in full",
            PENDING: "it waits for CI, a reviewer, the coordinator or another step",
            CLOSED: "the pull request or the change is closed",
        },
    )


@plainly
def run(args: argparse.Namespace) -> int:
    try:
        return asyncio.run(_status(args, clone_here()))
    except Incomplete as error:
        fix = (
            "use a token that may push to the pull request's repository"
            if "withheld" in str(error)
            else "try again"
        )
        raise CommandError(f"nothing is judged on a partial read: {str(error).rstrip('.')}; {fix}") from None


async def _status(args: argparse.Namespace, here: Clone | None) -> int:
    named = _PULL.fullmatch(args.subject or "")
    if args.subject and not named:
        if not re.fullmatch(NAME, args.subject):
            raise CommandError(
                f"{args.subject} is no change id and no pull request; write 12, OWNER/REPO#12 or a URL"
            )
        return await _of_change(args, here)
    owner, repo = here.address if here and here.remote else ("", "")
    if named:
        owner, repo = (named["owner"] or owner).lower(), (named["repo"] or repo).lower()
    if not (owner and repo):
        raise CommandError(
            "this is no clone of a repository on GitHub; run it in one, or give CHANGE or OWNER/REPO#12"
        )
    location = github_location(args, here, owner)
    own = None if named else here
    async with user_client() as github:
        number = await _number_of_branch(github, own) if own else int(named["number"] if named else 0)
        name, was_waiting = PullName(owner, repo, number), False
        async for pull in _readings(args, github, lambda session: pull_standing(session, location, name)):
            code = PENDING if own and _lags(own, pull) else _pull_code(pull)
            notes = _unpushed(own, pull) if own else []
            if code == PENDING and was_waiting and not pull.has_open_wait:
                code, notes = (
                    ACT,
                    [*notes, "The wait has ended. Read the answer on the pull request, and go on."],
                )
            if code != PENDING:
                break
            was_waiting = pull.has_open_wait
    show_pull(pull, notes, args.json)
    return code


async def _of_change(args: argparse.Namespace, here: Clone | None) -> int:
    location = github_location(args, here)
    async with user_client() as github:
        async for change in _readings(
            args, github, lambda session: change_standing(session, location, args.subject)
        ):
            if (code := _change_code(change)) != PENDING:
                break
    show_change(change, args.json)
    return code


def _pull_code(pull: PullStanding) -> int:
    told = pull.explanation
    if told is None:
        return DONE if pull.state == "merged" else CLOSED
    return ACT if told.needs_agent else PENDING if told.findings else DONE


def _change_code(change: ChangeStanding) -> int:
    if change.state != "open":
        return DONE if change.state == "finished" else CLOSED
    if any(step.unread for step in change.steps):
        return 2
    can_act = any(
        step.pull and step.pull.verdict and _pull_code(step.pull) != PENDING for step in change.steps
    )
    return ACT if can_act or any(step.progress.failed_deployment for step in change.steps) else PENDING


async def _readings(
    args: argparse.Namespace, github: GitHub, read: Callable[[Session], Awaitable[T]]
) -> AsyncIterator[T]:
    """At least one, and with --wait more of them, ever more slowly, until the timeout."""
    memory, asked = Memory(), list[Ask]()
    deadline = time.monotonic() + (args.timeout if args.wait else 0)
    pause, failures, announced = args.interval, 0, False
    while True:
        session, not_before = new_session(github, memory), 0.0
        session.expect(asked)  # so that a reading in which nothing has changed is one request
        try:
            found = await read(session)
        except (Unavailable, Incomplete) as error:
            failures += isinstance(error, Incomplete)
            not_before = error.retry_at - time.time() if isinstance(error, Unavailable) else 0
            if failures >= PATIENCE or time.monotonic() + not_before >= deadline:
                raise
            warn(f"trying again: {error}")
        else:
            yield found
            asked, failures = list(session.asked), 0
            if time.monotonic() >= deadline:
                return
            if not announced:
                print(one_line("Waiting, as there is nothing to do yet."), file=sys.stderr)
                announced = True
        await asyncio.sleep(max(not_before, min(pause, deadline - time.monotonic())))
        pause = min(pause * 1.3, args.interval * SLOWEST)


def _branch(clone: Clone) -> str:
    if branch := clone.git("symbolic-ref", "--quiet", "HEAD", or_none=True):
        return branch.removeprefix("refs/heads/")
    raise CommandError("no branch is checked out; give the pull request's number")


def _pushed_as(clone: Clone) -> tuple[str, list[str]]:
    """The remote that this branch is pushed to, and the refs that it may be there, likeliest first."""
    branch, config = _branch(clone), clone.config
    keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
    remote = next((config[key] for key in keys if config.get(key, ".") != "."), clone.remote or "")
    return remote, list(
        dict.fromkeys(filter(None, (f"refs/heads/{branch}", config.get(f"branch.{branch}.merge"))))
    )


async def _number_of_branch(github: GitHub, clone: Clone) -> int:
    (owner, repo), (remote, refs) = clone.address, _pushed_as(clone)
    source = address_in(clone.config.get(f"remote.{remote}.url", remote))[0] or owner
    for ref in refs:
        if checked_out := re.fullmatch(r"refs/pull/(\d+)/head", ref):
            return int(checked_out[1])
        head = f"{source}:{ref.removeprefix('refs/heads/')}"
        try:
            found = await github.get(
                "/repos/{owner}/{repo}/pulls{?head,state}", owner=owner, repo=repo, head=head, state="all"
            )
        except NotFound:
            raise CommandError(f"the token cannot read {owner}/{repo}; use one that can") from None
        # What a branch tracks is often the branch that it began from, whose pull request is another's.
        found = [each for each in found if ref == refs[0] or each["head"]["sha"] == clone.git.commit("HEAD")]
        if found:
            return int(max(found, key=lambda each: (each["state"] == "open", each["number"]))["number"])
    raise CommandError(f"branch {_branch(clone)} has no pull request in {owner}/{repo}; push it and open one")


def _lags(clone: Clone, pull: PullStanding) -> bool:
    """Just after a push, GitHub may still show the old head, whose verdict is not the one that was asked for."""
    remote, refs = _pushed_as(clone)
    pushed = clone.git.commit(refs[0].replace("refs/heads/", f"refs/remotes/{remote}/", 1))
    if pull.state != "open" or pushed in (None, pull.head) or not clone.git.commit(pull.head):
        return False
    return clone.git.contains([pushed or ""], pull.head)


def _unpushed(clone: Clone, pull: PullStanding) -> list[str]:
    head = clone.git.commit("HEAD")
    if pull.state != "open" or head in (None, pull.head):
        return []
    return [
        f"This is the verdict on {pull.head[:7]}, the pull request's head. Your own is {(head or '')[:7]}."
    ]
