"""`headbound protect`: show, then apply, the ruleset that requires the status."""

import argparse
import asyncio
import os
import re
import sys

from bot.cli.common import CommandError, one_line, paint, print_json
from bot.github.app import App
from bot.github.client import GitHub, user_client
from bot.github.errors import GitHubError, NotFound, Refused, Unavailable
from bot.install.credentials import load_settings
from bot.install.protection import NotReady, Proposal, apply, propose
from bot.settings import Settings, SettingsError

EPILOG = """\
example:
  headbound protect acme/api --app-id 123456

Uses your own token (GH_TOKEN, GITHUB_TOKEN or `gh`), which must administer the repository.

exit codes:
  0  the rule is in place, or --dry-run showed it
  1  nothing was changed: the repository is not ready, or you did not confirm
  2  bad usage, no token, or GitHub could not be read or written"""

REPOSITORY = re.compile(r"(?:https?://[^/]+/|git@[^:]+:)?([\w-]+/[\w.-]+?)(?:\.git)?/?", re.ASCII)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    add = parser.add_argument
    add("repository", metavar="OWNER/REPO")
    add(
        "--app-id",
        type=int,
        metavar="ID",
        help="the App to trust (default: the one set up here, or seen there)",
    )
    add(
        "--branch", action="append", default=[], help="protect this instead of the default branch; repeatable"
    )
    add("--plans", metavar="OWNER/REPO[:FOLDER]", help="default: HEADBOUND_PLANS, else OWNER/plans")
    add(
        "--up-to-date",
        action=argparse.BooleanOptionalAction,
        help="require up-to-date branches (default: if the policy's freshness is strict)",
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--yes", "-y", action="store_true", help="apply without asking")
    mode.add_argument("--dry-run", action="store_true", help="only show")
    add("--json", action="store_true", help="print the ruleset and the outcome as JSON; never asks")


def run(args: argparse.Namespace) -> int:
    named = REPOSITORY.fullmatch(args.repository.strip())
    if not named:
        raise CommandError(f"{args.repository[:80]!r} is not a repository; write OWNER/REPO")
    if args.app_id is not None and args.app_id < 1:
        raise CommandError("--app-id must be the number on the App's settings page")
    try:
        settings = load_settings({**os.environ, **({"HEADBOUND_PLANS": args.plans} if args.plans else {})})
        return asyncio.run(_protect(named[1], settings, args))
    except NotReady as error:
        raise CommandError(str(error), 1) from None
    except Unavailable as error:
        raise CommandError(f"{error}; run this again, which is safe") from None
    except (NotFound, Refused) as error:
        raise CommandError(
            f"{error}; see docs/protection.md for what the token needs, or run `headbound doctor`"
        ) from None
    except (GitHubError, SettingsError) as error:
        raise CommandError(str(error)) from None


async def _protect(name: str, settings: Settings, args: argparse.Namespace) -> int:
    app_id = args.app_id or settings.app_id or None
    async with user_client(api_url=settings.api_url) as github:
        proposal = await propose(
            github,
            name,
            app_id=app_id,
            login=await _own_login(github, settings) if app_id == settings.app_id else None,
            plans=settings.plans,
            branches=[branch.removeprefix("refs/heads/") for branch in args.branch],
            up_to_date=args.up_to_date,
        )
        if args.yes and app_id is None and proposal.changes:
            # Any App that may write statuses can post ours, an agent's included.
            raise NotReady(
                f"nobody has confirmed that {proposal.seen.login} is your Headbound; "
                f"if it is, add --app-id {proposal.seen.app_id}"
            )
        return await _carry_out(github, proposal, args)


async def _own_login(github: GitHub, settings: Settings) -> str:
    """The App itself can say its name where GitHub hides it from the operator."""
    site = github.site
    return await App(
        site.session, settings.app_id, settings.private_key, site.api_url, site.graphql_url, site.clock
    ).login()


async def _carry_out(github: GitHub, proposal: Proposal, args: argparse.Namespace) -> int:
    if not args.json:
        _show(proposal)
    ruleset_id, outcome = proposal.ruleset_id, "unchanged"
    if proposal.changes:
        agreed = args.yes or (not args.dry_run and not args.json and _ask())
        outcome = "applied" if agreed else "proposed"
        if agreed:
            ruleset_id = await apply(github, proposal)
    url = f"{proposal.repository.html_url}/rules/{ruleset_id}" if ruleset_id else None
    if args.json:
        report = {"repository": proposal.repository.full_name, "outcome": outcome, "url": url}
        details = {"seen": proposal.seen, "changes": proposal.changes, "warnings": proposal.warnings}
        print_json("protect", report | details | {"ruleset": proposal.ruleset})
    elif outcome == "proposed":
        print("Nothing was changed. To apply it without being asked, add --yes.")
    else:
        print(paint("Applied:" if outcome == "applied" else "Already in place:", "green"), url)
    return 1 if outcome == "proposed" and not args.dry_run else 0


def _show(proposal: Proposal) -> None:
    seen, name = proposal.seen, proposal.repository.full_name
    print(one_line(f"{seen.login} (App {seen.app_id}) gave a verdict on {name}#{seen.pull_request}."))
    if proposal.changes:
        verb = "Change" if proposal.ruleset_id else "Create"
        print(f"\n{verb} the ruleset {proposal.ruleset['name']} in {name}, to:")
        for change in proposal.changes:
            print(f"  - {one_line(change)}")
        print("Other rules stay as they are. GitHub will also refuse direct pushes that lack the status.\n")
    for warning in proposal.warnings:
        print(paint("warning:", "yellow"), one_line(warning))


def _ask() -> bool:
    try:
        return sys.stdin.isatty() and input("Apply? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
