"""Imports run one way, and the judgement stays pure. docs/architecture.md has the picture."""

import ast
from pathlib import Path

import pytest

BOT = Path(__file__).parent.parent / "bot"
# Each may import only those before it.
LAYERS = [
    *("clock", "sandbox", "plan", "roles", "judge", "ledger", "render"),
    *("github", "settings", "logs", "read", "local", "store", "metrics", "engine", "gate", "install"),
    *("web", "server", "replay", "cli", "__main__"),
]
PURE = ("plan", "roles", "judge", "render")
MODULES = sorted(path for path in BOT.rglob("*.py") if path != BOT / "__init__.py")


def layer(path):
    return path.relative_to(BOT).parts[0].removesuffix(".py")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def offences(name, is_forbidden):
    return [
        f"{path.relative_to(BOT)}: {each}"
        for path in MODULES
        if layer(path) == name
        for each in imports(path)
        if is_forbidden(each.split("."))
    ]


def test_every_module_has_a_layer():
    assert {layer(path) for path in MODULES} == set(LAYERS)


@pytest.mark.parametrize("name", LAYERS)
def test_imports_run_one_way(name):
    allowed = set(LAYERS[: LAYERS.index(name) + 1])
    if name not in ("sandbox", "replay", "cli"):
        allowed.discard("sandbox")
    assert offences(name, lambda parts: parts[0] == "bot" and parts[1] not in allowed) == []


@pytest.mark.parametrize("name", PURE)
def test_the_judgement_reaches_nothing_outside(name):
    outside = {"aiohttp", "asyncio", "os", "socket", "sqlalchemy", "subprocess", "random"}
    assert offences(name, lambda parts: parts[0] in outside) == []
