"""The sequence as a Mermaid graph."""

import re

from bot.render.explanation import Explanation
from bot.render.text import clip

# Larger graphs cannot be read, and Mermaid refuses more than 500 edges.
MOST_STEPS = 30

_LANDED = ("merged", "deployed", "observed")


def _label(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9 -]", lambda match: f"#{ord(match[0])};", clip(text, 60))


def mermaid(explanation: Explanation) -> str:
    """Empty for a single step. Of a long sequence, it shows the part around this step."""
    steps = explanation.steps
    if len(steps) < 2:
        return ""
    here = next((index for index, step in enumerate(steps) if step.name == explanation.step), 0)
    first = max(0, min(here - MOST_STEPS // 2, len(steps) - MOST_STEPS))
    steps = steps[first : first + MOST_STEPS]
    nodes = {step.name: f"s{index}" for index, step in enumerate(steps)}
    lines = ["flowchart LR" if len(steps) <= 5 else "flowchart TD"]
    for step in steps:
        state, style = step.state.replace("_", " "), ":::landed" if step.state in _LANDED else ""
        if step.name == explanation.step:
            state, style = "this PR", ":::here"
        lines.append(f'  {nodes[step.name]}["{_label(step.name)}<br>{_label(step.repo)}: {state}"]{style}')
    lines += [
        f"  {nodes[before]} --> {nodes[step.name]}"
        for step in steps
        for before in step.after
        if before in nodes
    ]
    lines += ["  classDef here stroke:#0969da,stroke-width:3px", "  classDef landed fill:#1a7f37,color:#fff"]
    return "\n".join(lines)
