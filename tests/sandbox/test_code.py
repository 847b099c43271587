import base64

import pytest

from bot.sandbox.errors import Refusal
from bot.sandbox.git import File

RAW = {"Accept": "application/vnd.github.raw+json"}


def files(count):
    return {f"gen/{number}": "" for number in range(count)}


async def test_compare_gives_the_merge_base_and_both_sides_of_a_rename(hub):
    hub.commit({"other": "x"}, "main")
    write = {"src/a.py": File("A = 1\n", 0o100755), "lib": File(hub.base, 0o160000)}
    head = hub.commit(write, rename={"README.md": "docs/README.md"})
    reply = await hub.get(f"~/compare/main...{head}")
    assert (reply["status"], reply["ahead_by"], reply["behind_by"]) == ("diverged", 2, 1)
    assert reply["merge_base_commit"]["sha"] == hub.base
    assert [(it["filename"], it["status"], it.get("previous_filename")) for it in reply["files"]] == [
        ("docs/README.md", "renamed", "README.md"),
        ("lib", "added", None),
        ("src/a.py", "changed", None),
    ]


async def test_compare_stops_silently_at_300_files_and_250_commits(hub):
    hub.app.webhook_url = None
    shas = [
        hub.head,
        *(hub.commit(message=f"Step {number}") for number in range(250)),
        hub.commit(files(301)),
    ]
    reply = await hub.get("~/compare/main...work")
    assert (len(reply["files"]), reply["total_commits"]) == (300, 252)
    assert [commit["sha"] for commit in reply["commits"]] == shas[-250:]
    pages = await hub.pages("~/compare/main...work?per_page=100")
    assert [commit["sha"] for page in pages for commit in page["commits"]] == shas
    assert ["files" in page for page in pages] == [True, False, False]


async def test_pull_files_stop_at_3000_and_follow_the_head(hub):
    assert len(await hub.get("~/pulls/1/files")) == 1
    hub.commit(files(3000))
    assert len(await hub.get("~/pulls/1/files")) == 30
    assert len(await hub.get("~/pulls/1/files?per_page=500&page=30")) == 100
    assert await hub.get("~/pulls/1/files?per_page=100&page=31") == []
    assert (await hub.get("~/pulls/1"))["changed_files"] == 3001


async def test_trees_recurse_for_any_value_and_truncate(hub):
    async def listing(query):
        reply = await hub.get(f"~/git/trees/{hub.head}{query}")
        return [entry["path"] for entry in reply["tree"]], reply["truncated"]

    hub.limits.tree_entries = 3
    assert await listing("") == (["README.md", "src"], False)
    assert await listing("?recursive=0") == (["README.md", "src", "src/a.py"], False)
    hub.limits.tree_entries = 2
    assert await listing("?recursive=1") == (["README.md", "src"], True)
    hub.limits.tree_bytes = 40
    assert await listing("?recursive=1") == (["README.md"], True)


async def test_contents(hub):
    big = b"x" * (1024 * 1024 + 1)
    links = {"src/inside": File("../README.md", 0o120000), "outside": File("../elsewhere", 0o120000)}
    hub.commit({"big": big, "a b#?.txt": "odd", **links, **files(1001)}, "main")
    assert base64.b64decode((await hub.get("~/contents/src/a.py?ref=work"))["content"]) == b"A = 2\n"
    assert await hub.get("~/contents/a%20b%23%3F.txt", headers=RAW) == b"odd"
    assert await hub.get("~/contents/src/inside", headers=RAW) == b"api\n"
    assert (await hub.get("~/contents/outside"))["type"] == "symlink"
    assert len(await hub.get("~/contents/gen")) == 1000
    described = await hub.get("~/contents/big")
    assert (described["content"], described["encoding"]) == ("", "none")
    assert await hub.get(f"~/git/blobs/{described['sha']}", headers=RAW) == big
    assert await hub.status_of("GET", "~/contents/missing") == 404


async def test_a_branch_can_shadow_a_short_id_but_not_a_full_one(hub):
    assert (await hub.get(f"~/commits/{hub.base[:7]}"))["sha"] == hub.base
    for name in (hub.base[:7], hub.base):
        hub.world.push(hub.repo, name, hub.head, by="rita")
    assert (await hub.get(f"~/commits/{hub.base[:7]}"))["sha"] == hub.head
    assert (await hub.get(f"~/commits/{hub.base}"))["sha"] == hub.base
    assert await hub.status_of("GET", f"~/commits/{'f' * 40}") == 422


async def test_a_forks_commits_resolve_through_its_parent_only(hub):
    world = hub.world
    world.commit(world.create_repo("acme/web"), by="cora")
    imposter = world.commit(world.fork(hub.repo, "stranger"), by="stranger", write={"plan": "forged"})
    assert await hub.get(f"~/contents/plan?ref={imposter}", headers=RAW) == b"forged"
    assert (await hub.get("~/compare/main...stranger:main"))["status"] == "ahead"
    assert await hub.status_of("GET", f"/repos/acme/web/commits/{imposter}") == 422


async def test_branch_names_may_hold_slashes(hub):
    head = hub.commit(branch="release/1.0")
    for name in ("release/1.0", "release%2F1.0"):
        assert (await hub.get(f"~/branches/{name}"))["commit"]["sha"] == head
        assert (await hub.get(f"~/commits/{name}/status"))["sha"] == head


async def test_history_of_a_path(hub):
    hub.commit({"other": "x"})
    assert [it["sha"] for it in await hub.get("~/commits?sha=work&path=src/a.py")] == [hub.head, hub.base]


async def test_the_activity_log_names_pushers_in_whole_seconds(hub):
    hub.clock.advance(1.7)
    second = hub.commit(push=False)
    hub.world.push(hub.repo, "work", second, by="cora")
    hub.commit(start="main", message="Again")
    hub.world.delete_branch(hub.repo, "work", by="cora")
    log = [entry for page in await hub.pages("~/activity?ref=refs/heads/work&per_page=3") for entry in page]
    assert [(entry["activity_type"], entry["actor"]["login"]) for entry in log] == [
        ("branch_deletion", "cora"),
        ("force_push", "rita"),
        ("push", "cora"),
        ("branch_creation", "rita"),
    ]
    commit = await hub.get(f"~/commits/{second}")
    assert commit["commit"]["committer"]["date"] == log[2]["timestamp"] == "2026-05-28T20:26:41Z"
    assert [event.kind for event in hub.pull.timeline] == [
        "head_ref_force_pushed",
        "head_ref_deleted",
        "closed",
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"delete": ["missing"]}, "no file missing"),
        ({"start": "nowhere"}, "No commit found"),
        ({"branch": "a..b"}, "not a valid ref name"),
        ({"branch": "work/inside"}, "not a valid ref name"),
        ({"write": {"../out": ""}}, "cannot hold a file"),
        ({"revert": "main"}, "first commit"),
    ],
)
async def test_an_impossible_commit_names_its_cause(hub, change, cause):
    before = dict(hub.repo.git.refs)
    with pytest.raises(Refusal, match=cause):
        hub.commit(**change)
    assert hub.repo.git.refs == before
