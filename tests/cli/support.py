"""A user's machine: folders, git and the command line, pointed only at what a test has made."""

import asyncio
import io
import json
import os
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from bot.cli.main import main
from bot.sandbox.clock import ManualClock
from tests.replay.support import story

MANIFEST = """\
change_id: currency
contract_revision: rev-7
coordinator: leads
repositories:
  - {name: api, base: BASE, owns: [openapi, src/invoice]}
  - {name: web, owns: [client]}
sequence:
  - name: api-compatible
  - name: web-producer
"""


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    def refusal(self):
        """The one line of a command that could not run."""
        assert (self.code, self.out, self.err.count("\n")) == (2, "", 1), self
        return self.err


def git(folder, *arguments, check=True, **environment):
    done = subprocess.run(
        ["git", "-C", folder, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done.stdout.strip() if check else done


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit(folder, files, message="Work", *options):
    write(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", message, *options)
    return git(folder, "rev-parse", "HEAD")


def hook(folder, name, script):
    write(folder, {name: f"#!/bin/sh\n{script}\n"})
    (folder / name).chmod(0o755)


class Machine:
    def __init__(self, root, monkeypatch, capsys):
        self.root, self._patch, self._capsys = root, monkeypatch, capsys
        for name in list(os.environ):
            if name.startswith(("GIT_", "GH_", "GITHUB_", "HEADBOUND_")):
                monkeypatch.delenv(name)
        # No test may find a real token through `gh`.
        hook(root / ".bin", "gh", "exit 1")
        hook(root / ".bin", "headbound", f'exec "{sys.executable}" -m bot "$@"')
        (root / ".gitconfig").write_text(
            "[user]\nname = A\nemail = a@example.com\n[init]\ndefaultBranch = main\n"
        )
        self.set(
            PATH=f"{root / '.bin'}{os.pathsep}{os.environ['PATH']}",
            PYTHONPATH=str(Path(__file__).parents[2]),
            GIT_CONFIG_GLOBAL=str(root / ".gitconfig"),
            GIT_CONFIG_NOSYSTEM="1",
            GIT_CEILING_DIRECTORIES=str(root.parent),
            GIT_ALLOW_PROTOCOL="file:http",
            GIT_EDITOR="true",
        )

    def set(self, **variables):
        for name, value in variables.items():
            self._patch.delenv(name, raising=False) if value is None else self._patch.setenv(name, value)

    def run(self, folder, *arguments, stdin=""):
        with self._patch.context() as patch:
            patch.chdir(folder)
            patch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
            try:
                code = main(list(map(str, arguments)))
            except SystemExit as stop:
                code = stop.code
        return Result(code, *self._capsys.readouterr())

    async def ask(self, *arguments, folder=None, stdin=""):
        """For a command that reads the sandbox, which is served on the test's own loop."""
        return await asyncio.to_thread(self.run, folder or self.root, *arguments, stdin=stdin)

    async def shell(self, folder, script, **variables):
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            "bash",
            "-eo",
            "pipefail",
            "-c",
            script,
            cwd=folder,
            env=os.environ | variables,
            stdout=pipe,
            stderr=pipe,
        )
        out, err = await process.communicate()
        return Result(process.returncode, out.decode(), err.decode())

    def repository(self, name, files):
        """Returns a clone. Its remote, under `self.root / "acme"`, can be committed to directly."""
        remote = self.root / "acme" / name
        git(self.root, "init", "-q", remote)
        commit(remote, files)
        git(self.root, "clone", "-q", remote)
        return self.root / name

    @asynccontextmanager
    async def github(self, name, login="hugo", **options):
        """The commands read the real clock, so the sandbox's starts just before it."""
        async with story(name, clock=ManualClock(time.time() - 3600), **options) as rig:
            rig.sandbox.limits.enabled = False
            self.set(**rig.user_environment(login))
            yield rig
