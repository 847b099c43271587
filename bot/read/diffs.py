"""The complete diff between two commits, whatever its size."""

import re
from collections.abc import Hashable

from msgspec import Struct

from bot.github.errors import RateLimited, Refused, Unavailable
from bot.read.history import COMPARE, relation
from bot.read.repos import Repo
from bot.read.session import Incomplete, Node, Session, digest, every

COMPARE_FILE_CAP = 300  # GitHub stops here, and does not say that it did
_HUNK_POSITION = re.compile(r"^@@.*$", re.MULTILINE)

Entry = tuple[str, str]  # mode and object id


class Changes(Struct, frozen=True):
    merge_base: str
    paths: tuple[str, ...]
    substance: str  # the same for two heads that make the same edits on different bases


async def changes(
    session: Session, repo: Repo, base: str, head: str, *, same_as: Hashable = None, at_least: int = 0
) -> Changes:
    """From the merge base to `head`. `same_as` stands for `base` wherever it fixes the merge base as well."""

    async def read() -> Changes:
        try:
            reply = await session.github.get(COMPARE, base=base, head=head, page=1, per_page=1, **repo.at)
        except RateLimited:
            raise
        except (Refused, Unavailable):  # a large diff can be too slow for GitHub to generate
            reply = await relation(session, repo, base, head) | {"files": None}
        merge_base, files = reply["merge_base_commit"]["sha"], reply.get("files")
        if files is not None and at_least <= len(files) < COMPARE_FILE_CAP:
            renamed = (file["previous_filename"] for file in files if file["status"] == "renamed")
            paths = {*renamed, *(file["filename"] for file in files)}
            return Changes(merge_base, tuple(sorted(paths)), digest(sorted(map(_edit, files))))
        edits = await _tree_diff(session, repo, merge_base, head, "")
        return Changes(merge_base, tuple(sorted(edits)), digest(sorted(edits.items())))

    return await session.memory.recall(
        ("diff", repo.id, same_as or base, head), read, lambda found: len(found.paths)
    )


def _edit(file: Node) -> tuple[str, ...]:
    content = _HUNK_POSITION.sub("", file["patch"]) if file.get("patch") else file["sha"] or ""
    return file["filename"], file.get("previous_filename", ""), file["status"], content


async def _tree_diff(
    session: Session, repo: Repo, old: str | None, new: str | None, prefix: str
) -> dict[str, tuple[Entry | None, Entry | None]]:
    listings = await every(_list(session, repo, tree, recursive=True) for tree in (old, new))
    whole = None not in listings
    if not whole:
        listings = await every(_list(session, repo, tree, recursive=False) for tree in (old, new))
    before, after = listings
    if before is None or after is None:
        raise Incomplete(f"the folder {prefix or '/'} has more entries than GitHub will list")

    edits = {}
    for name in before.keys() | after.keys():
        sides = before.get(name), after.get(name)
        if sides[0] == sides[1]:
            continue
        old_tree, new_tree = (side[1] if side and side[0] == "040000" else None for side in sides)
        files = None if old_tree else sides[0], None if new_tree else sides[1]
        if any(files):
            edits[prefix + name] = files
        if not whole and (old_tree or new_tree):
            edits |= await _tree_diff(session, repo, old_tree, new_tree, f"{prefix}{name}/")
    return edits


async def _list(
    session: Session, repo: Repo, tree: str | None, *, recursive: bool
) -> dict[str, Entry] | None:
    """None where GitHub cut the listing short."""
    if tree is None:
        return {}
    reply = await session.github.get(
        "/repos/{owner}/{repo}/git/trees/{tree}{?recursive}",
        tree=tree,
        recursive=1 if recursive else None,
        **repo.at,
    )
    return (
        None if reply["truncated"] else {each["path"]: (each["mode"], each["sha"]) for each in reply["tree"]}
    )
