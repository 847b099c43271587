import pytest

from tests.cli.support import MANIFEST, Machine, git


@pytest.fixture
def machine(tmp_path, monkeypatch, capsys):
    return Machine(tmp_path.resolve(), monkeypatch, capsys)


@pytest.fixture
def api(machine):
    """A clone of `api`, beside a clone of the plans, which HEADBOUND_PLANS names."""
    files = {"openapi/invoice.yml": "v: 1\n", "src/invoice/total.py": "1\n", "src/auth/session.py": "60\n"}
    clone = machine.repository("api", files | {".gitignore": "*.log\n"})
    manifest = MANIFEST.replace("BASE", git(clone, "rev-parse", "HEAD")[:7])
    machine.set(HEADBOUND_PLANS=str(machine.repository("plans", {"changes/currency.yml": manifest})))
    return clone


@pytest.fixture
def work(machine, api):
    """A started worktree, in which the commands need no setting."""
    made = machine.run(
        api, "start", "currency", "api-compatible", "--workspace", "wt.1", "--path", "../my work"
    )
    assert made.code == 0, made.err
    machine.set(HEADBOUND_PLANS=None)
    return machine.root / "my work"
