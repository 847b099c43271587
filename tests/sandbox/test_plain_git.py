import asyncio
import os
import random

import pytest


@pytest.fixture
def git(tmp_path):
    identity = {
        f"GIT_{who}_{what}": "someone" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    environment = {
        "PATH": os.environ["PATH"],
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_TERMINAL_PROMPT": "0",
        **identity,
    }

    async def run(*arguments, ok=True):
        pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
        process = await asyncio.create_subprocess_exec(
            "git", *arguments, cwd=tmp_path, env=environment, **pipes
        )
        output = (await process.communicate())[0].decode().strip()
        assert (process.returncode == 0) is ok, output
        return output

    return run


def url(hub, login, repo=None):
    return hub.sandbox.clone_url(repo or hub.repo, hub.world.user_token(login))


@pytest.mark.parametrize("depth", [[], ["--depth=1"]])
async def test_a_push_has_an_actor_moves_the_pull_request_and_sends_webhooks(hub, git, tmp_path, depth):
    await git("clone", *depth, "--branch=work", url(hub, "cora"), ".")
    data = random.Random(0).randbytes(1_100_000)  # git sends a push of this size in chunks, after a probe
    (tmp_path / "data").write_bytes(data)
    await git("add", "data")
    await git("commit", "-m", "Add data")
    await git("push")
    head = await git("rev-parse", "HEAD")
    assert (hub.pull.head_sha, hub.repo.git.read(head, "data")) == (head, data)
    events = await hub.events()
    assert [(kind, it["sender"]["login"]) for kind, it in events] == [
        ("push", "cora"),
        ("pull_request.synchronize", "cora"),
    ]
    assert head in await git("ls-remote", "origin", "refs/pull/1/head")
    await git("push", "origin", ":work")
    assert hub.pull.state == "closed"


async def test_the_first_push_to_an_empty_repository(hub, git):
    repo = hub.world.create_repo("acme/new")
    await git("init")
    await git("commit", "--allow-empty", "-m", "Begin")
    await git("tag", "-a", "v1", "-m", "One")
    await git("push", url(hub, "rita", repo), "HEAD:refs/heads/main", "v1")
    assert (await hub.get("/repos/acme/new/commits/v1"))["sha"] == repo.git.tip("main")


async def test_access_and_protection_apply(hub, git):
    assert "not found" in await git("clone", url(hub, "stranger"), ".", ok=False)
    await git("clone", hub.sandbox.clone_url(hub.repo), ".", ok=False)
    await git("clone", url(hub, "olga"), ".")
    await git("commit", "--allow-empty", "-m", "Try")
    assert "403" in await git("push", ok=False)
    hub.world.require_checks(hub.repo, "gate")
    assert '"gate" is expected' in await git("push", url(hub, "rita"), "main", ok=False)
    assert "hidden ref" in await git("push", url(hub, "rita"), "+main:refs/pull/1/head", ok=False)
    assert (hub.repo.git.tip("main"), await hub.events()) == (hub.base, [])
