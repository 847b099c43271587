"""The scripts of the example behaviour workflow, run on a real repository."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

from bot.roles.gates import proof_name
from tests.cli.support import commit, git, hook, write
from tests.cli.test_workflows import FOLDER, need

WORKFLOW = yaml.safe_load((FOLDER / "role-behaviour.yml").read_text())
ROLE = (FOLDER.parent / "roles/implementer.yml").read_text()
RUNS = """for case in $(seq 20) $(seq 20) $(seq 20); do
echo '{"input": '$case', "outcome": "done", "metrics": {"tokens": '$1'}}'; done"""


def test_it_finds_the_new_version_and_passes_only_an_intended_shift(tmp_path, monkeypatch):
    need("jq")
    write(tmp_path, {"gitconfig": "[user]\nname = A\nemail = a@example.com\n"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    plans, output = tmp_path / "plans", tmp_path / "output"
    hook(plans, "golden/implementer/run", RUNS)
    git(plans, "init")
    commit(plans, {"roles/implementer.yml": ROLE.partition("  - version: 4")[0]})
    commit(plans, {"roles/implementer.yml": ROLE})

    def run(job, **variables):
        steps = WORKFLOW["jobs"][job]["steps"]
        script = "\n".join(step["run"] for step in steps if "pipx" not in step.get("run", "pipx"))
        variables |= {"RUNNER_TEMP": str(tmp_path), "GITHUB_OUTPUT": str(output)}
        variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | WORKFLOW["env"] | variables
        return subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script], cwd=plans, env=environment
        ).returncode

    assert run("versions") == 0
    [matrix] = json.loads(output.read_text().removeprefix("needed="))
    assert matrix == {"role": "implementer", "version": "4", "baseline": "3"}
    assert WORKFLOW["jobs"]["behaviour"]["name"] == proof_name("${{ matrix.role }}", "${{ matrix.version }}")
    variables = {name.upper(): value for name, value in matrix.items()}
    assert run("behaviour", **variables) == 1
    commit(plans, {"golden/implementer/4.intended": "# Why\r\ntokens  # one more\r\n"})
    assert run("behaviour", **variables) == 0
    assert run("versions") == 0 and output.read_text().endswith("needed=[]\n")
