"""Runs docs/walkthrough.md: its commands as they are written, and here what it says to do on GitHub."""

import re
import shlex
from pathlib import Path

from tests.cli.support import git

PAGE = Path(__file__).parents[2] / "docs/walkthrough.md"
ON_GITHUB = {
    "Write the plan": """
        - open: {repo: plans, branch: $branch, as: plan_pr, by: cora}
        - expect: {pr: plan_pr, verdict: ordinary}
        - merge: plan_pr
    """,
    "Leave the lane, and come back": "open: {repo: api, branch: $branch, as: api_pr, by: cora}",
    "Do the second step meanwhile": """
        - open: {repo: web, branch: $branch, as: web_pr, by: cora}
        - check: {at: api_pr, name: [build, unit]}
        - check: {at: web_pr, name: bundle}
        - review: {pr: api_pr, by: rita}
        - review: {pr: web_pr, by: rita}
    """,
    "See where the change stands": """
        - expect: {pr: web_pr, verdict: out_of_sequence}
        - expect: {pr: api_pr, verdict: merge_ready}
        - merge: api_pr
    """,
    "Change the plan": """
        - open: {repo: plans, branch: $branch, as: wider, by: cora}
        - expect: {pr: wider, verdict: ordinary, mentions: ["web#1"]}
        - merge: wider
        - expect: {pr: web_pr, verdict: stale_plan}
    """,
    "Follow the plan": "[check: {at: web_pr, name: bundle}, review: {pr: web_pr, by: rita}]",
    "Land it": "[expect: {pr: web_pr, verdict: merge_ready}, merge: web_pr]",
}


async def test_a_change_goes_from_new_to_merged_by_the_page_alone(machine):
    sections = dict(re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", PAGE.read_text(), re.M))
    assert sections.keys() >= ON_GITHUB.keys()
    async with machine.github("_world.yml", "cora") as rig:
        await rig.play("commit: {repo: plans, delete: [changes/currency.yml], write: {README.md: plans}}")
        git(machine.root, "config", "--global", f"url.{rig.sandbox.url}/.insteadOf", "https://github.com/")
        machine.set(HEADBOUND_PLANS=None)
        folder = machine.root
        for title, section in sections.items():
            printed = ""
            for language, block in re.findall(r"```(\w+)\n(.*?)```", section, re.S):
                for line in block.replace("\\\n", "").splitlines():
                    if language == "text":
                        assert line in printed, printed
                    elif line.startswith("cd "):
                        folder = (folder / line[3:]).resolve()
                    else:
                        words = shlex.split(line, comments=True)
                        run = (
                            machine.ask(*words[1:], folder=folder)
                            if words[0] == "headbound"
                            else machine.shell(folder, line)
                        )
                        done = await run
                        assert done.code == int(line.partition("# exit code ")[2] or 0), (line, done)
                        printed += done.out
            if title in ON_GITHUB:
                await rig.play(ON_GITHUB[title].replace("$branch", git(folder, "branch", "--show-current")))
        web = rig.repo("web")
        assert web.git.read(web.git.tip("main"), "help/due.md") == b"Invoices are due in 30 days.\n"
