"""The example workflows pass actionlint, and their scripts do their work against the sandbox."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.cli.support import hook

FOLDER = Path(__file__).parents[2] / "config/workflows"


def need(program):
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program} on the PATH")


def test_they_pass_actionlint():
    need("actionlint")
    done = subprocess.run(["actionlint", *FOLDER.glob("*.yml")], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_no_expression_is_pasted_into_a_script():
    jobs = [job for file in FOLDER.glob("*.yml") for job in yaml.safe_load(file.read_text())["jobs"].values()]
    scripts = [step["run"] for job in jobs for step in job["steps"] if "run" in step]
    assert len(scripts) > 5 and not any("${{" in script for script in scripts)


async def run_workflow(machine, rig, file, inputs):
    """Runs each script in order, in one folder. The steps that are actions are stood in for."""
    workflow = yaml.safe_load((FOLDER / file).read_text())
    values = {f"inputs.{name}": value for name, value in inputs.items()}
    values |= {"github.repository": "acme/plans", "steps.reader.outputs.token": rig.world.user_token("olga")}
    machine.set(GH_TOKEN=None, GIT_CONFIG_COUNT=None, GITHUB_REPOSITORY="acme/plans")
    outputs = machine.root / "outputs"

    def filled(variables):
        return {
            name: re.sub(r"\$\{\{ (\S+).*?\}\}", lambda found: values.get(found[1], ""), text)
            for name, text in variables.items()
        }

    for name, job in workflow["jobs"].items():
        permissions = job.get("permissions", workflow["permissions"])
        values["github.token"] = rig.world.workflow_token(rig.repo("plans"), permissions)
        for step in job["steps"]:
            skipped = "if" in step and values.get(step["if"].split()[0]) != "true"
            if "run" in step and "pipx" not in step["run"] and not skipped:
                outputs.write_text("")
                variables = filled(workflow["env"] | step.get("env", {}))
                done = await machine.shell(machine.root, step["run"], GITHUB_OUTPUT=str(outputs), **variables)
                assert done.code == 0, done
                lines = (line.split("=", 1) for line in outputs.read_text().splitlines())
                values |= {f"steps.{step.get('id')}.outputs.{key}": value for key, value in lines}
        values |= {
            f"needs.{name}.outputs.{key}": value for key, value in filled(job.get("outputs", {})).items()
        }
        values[f"needs.{name}.result"] = "success"


async def test_the_seam_pipeline_proves_what_the_bot_dispatched(machine):
    need("jq")
    hook(
        machine.root,
        "proofs/flow",
        "grep -q 2 steps/api-compatible/src/invoice/total.py steps/web-producer/README.md",
    )
    async with machine.github("_world.yml", settings={"dispatch_workflow": "seam.yml"}) as rig:
        workflow = {".github/workflows/seam.yml": (FOLDER / "seam.yml").read_text()}
        rig.world.commit(rig.repo("plans"), by="cora", write=workflow)
        await rig.play("""
            - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["[consumer-contract]", "[{name: flow, with: [api-compatible]}]"]}}
            - commit: {repo: api, branch: work, as: a1, by: api-agent, write: {src/invoice/total.py: "2"}, trailers: {Change: currency@$plan2}}
            - open: {repo: api, branch: work, by: api-agent}
            - commit: {repo: web, branch: work, as: w1, by: web-agent, trailers: {Change: currency@$plan2}}
            - open: {repo: web, branch: work, as: web_pr, by: web-agent}
            - review: {pr: web_pr, by: rita}
            - check: {at: a1, name: [build, unit]}
            - check: {at: w1, name: bundle}
            - expect: {pr: web_pr, verdict: outcome_unverified}
        """)
        [dispatch] = [each.body for each in rig.sandbox.requests if each.path.endswith("/dispatches")]
        await run_workflow(machine, rig, "seam.yml", dispatch["inputs"])
        await rig.play("expect: {pr: web_pr, verdict: out_of_sequence}")


async def test_an_observation_is_recorded_only_after_the_deployment(machine):
    hook(machine.root, "proofs/quiet", "true")
    inputs = {"change": "currency", "proof": "quiet"}
    async with machine.github("_ready.yml", serve=False) as rig:
        await rig.play(r"""
            - commit: {repo: plans, replace: {changes/currency.yml: ["agent: api-agent[bot]", "observe: quiet"]}}
            - merge: api_pr
        """)
        await run_workflow(machine, rig, "observe.yml", inputs)
        assert not [each for each in rig.sandbox.requests if each.path.endswith("/check-runs")]
        await rig.play("[deploy: api_pr, clock: 1m]")
        await run_workflow(machine, rig, "observe.yml", inputs)
        machine.set(GH_TOKEN=rig.world.user_token("hugo"))
        assert (await machine.ask("status", "currency", "--json")).json["steps"][0]["state"] == "observed"
