"""The receipts written on a commit."""

from collections.abc import Set

from bot.clock import from_iso
from bot.judge.receipts import CHECK_NAME, BadReceipt, Receipt, read_statement
from bot.read import topics
from bot.read.evidence import producer_of
from bot.read.repos import Repo
from bot.read.session import Session


async def read_receipts(
    session: Session, repo: Repo, sha: str, trusted: Set[str]
) -> list[Receipt | BadReceipt]:
    scope = topics.check(repo.id, sha, CHECK_NAME)
    session.topics.add(scope)
    found: list[Receipt | BadReceipt] = []
    session.seen.items(scope, ())
    for suite in await session.nodes("receipts", oid=sha, **repo.at):
        by = producer_of(suite)
        for run in await session.nodes("more_receipts", suite["checkRuns"], id=suite["id"]):
            session.seen.items(scope, [(run["databaseId"], run["conclusion"] is not None)])
            if by not in trusted:
                found.append(
                    BadReceipt(f"it was written by {by}, which `evidence_from` does not trust", run["url"])
                )
            elif run["conclusion"] and run["completedAt"]:
                try:
                    statement = read_statement(run["text"] or "")
                except ValueError as error:
                    found.append(BadReceipt(str(error), run["url"]))
                    continue
                passed, at = run["conclusion"] == "SUCCESS", from_iso(run["completedAt"])
                found.append(
                    Receipt(
                        id=run["databaseId"], statement=statement, passed=passed, by=by, at=at, url=run["url"]
                    )
                )
    return found
