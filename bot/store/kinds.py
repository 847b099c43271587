"""The kinds of subject and record, and the records that webhooks themselves write."""

from msgspec import Struct

from bot.store.inbox import Subject

# Subjects, most of which keep a record under the same kind and key.
PULL = "pull"
GROUP = "group"
PLANS = "plans"
CHANGE = "change"
TRAIN = "train"
SWEEP = "sweep"
APP = "app"
DELIVERIES = "deliveries"

# Records only.
REPOSITORY = "repository"
PUSH = "push"
COMMANDS = "commands"
STATUS = "status"
VERDICT = "verdict"
DISPATCH = "dispatch"
SESSION = "session"
NOTICE = "notice"


class RepositoryRecord(Struct, frozen=True):
    owner: str
    name: str
    private: bool = False


class GroupRecord(Struct, frozen=True):
    target: str


def key_in(repo: int, name: int | str) -> str:
    """Of a pull request, a commit or a ref."""
    return f"{repo}:{name}"


def split_key(key: str) -> tuple[int, str]:
    repo, _, name = key.partition(":")
    return int(repo), name


def pull_subject(installation: int, repo: int, number: int) -> Subject:
    return Subject(installation, PULL, key_in(repo, number))
