"""An operator's shell and a sandbox GitHub. Commands read the real clock, so the sandbox does too."""

import asyncio
import json
import os
import time
from types import SimpleNamespace

import pytest

from bot.cli.main import main
from bot.github import transport
from bot.install.manifest import load_app_manifest
from bot.sandbox.server import Sandbox

MANIFEST = """\
change_id: currency
contract_revision: v2
coordinator: olga
repositories:
  - name: api
    owns: [src/]
sequence: [api-first]
"""


@pytest.fixture
def shell(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("GITHUB_", "GH_", "HEADBOUND_")) or name in ("PORT", "DATABASE_URL"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HEADBOUND_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setattr(transport, "RETRY_DELAYS", (0, 0))
    return monkeypatch


@pytest.fixture
async def sandbox(shell):
    async with Sandbox(time.time) as sandbox:
        shell.setenv("GITHUB_API_URL", sandbox.api_url)
        sandbox.world.add_org("acme")
        sandbox.world.add_user("olga", "acme", "admin")
        sandbox.world.add_user("dev", "acme", "write")
        yield sandbox


@pytest.fixture
def acme(sandbox, shell):
    """An organisation with a plan, an open pull request, and the App installed but silent so far."""
    world, manifest = sandbox.world, load_app_manifest()
    plans, api = world.create_repo("acme/plans"), world.create_repo("acme/api")
    world.commit(plans, "main", by="olga", write={"changes/currency.yml": MANIFEST})
    world.commit(api, "main", by="olga", write={"src/a.py": "1"})
    world.commit(api, "work", by="dev", start="main", write={"src/a.py": "2"})
    pull = world.open_pull(api, "work", by="dev")
    app = world.add_app(
        "gate", permissions=manifest.permissions(), events=manifest.default_events, owner="acme"
    )
    shell.setenv("GH_TOKEN", world.user_token("olga"))
    installation = world.install(app, "acme")
    return SimpleNamespace(world=world, plans=plans, api=api, pull=pull, app=app, installation=installation)


@pytest.fixture
def headbound(capsys):
    async def run(*arguments):
        code = await asyncio.to_thread(main, [str(each) for each in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err, json=lambda: json.loads(out))

    return run
