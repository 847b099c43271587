"""A pull request in a few bytes, so that the sweep can tell from a list which ones changed unannounced."""

from msgspec import Struct

from bot.judge.runs import CONTEXT
from bot.read.session import Node, digest


class Pulse(Struct, frozen=True, array_like=True):
    shape: str
    evidence: str


def pulse_of(pull: Node, reviews: list[Node], contexts: list[Node], suites: list[Node]) -> Pulse:
    """Our own status and comments are left out, and so is all that the sweep's query does not reach."""
    said = [each["fullDatabaseId"] for each in pull["said"]["nodes"][-10:] if not each["viewerDidAuthor"]]
    votes = [
        (each["fullDatabaseId"], each["state"], each["authorCanPushToRepository"]) for each in reviews[-100:]
    ]
    statuses = sorted(
        (each["context"], each["state"], each["createdAt"])
        for each in contexts
        if each["context"].lower() != CONTEXT
    )
    runs = [
        (each["databaseId"], each["status"], each["conclusion"], each["updatedAt"]) for each in suites[-30:]
    ]
    moves = pull["moves"]["filteredCount"]  # there and back leaves the same refs, and lapses approvals
    shape = pull["headRefOid"], pull["baseRefName"], moves, pull["isDraft"], pull["body"], said[-1:]
    return Pulse(digest(shape), digest((votes, statuses, runs)))
