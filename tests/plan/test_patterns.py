import os
import random
import subprocess

import msgspec
import pytest
from pathspec import GitIgnoreSpec

from bot.plan.globs import Glob
from bot.plan.overlap import overlaps
from bot.plan.patterns import Patterns

NAMES = ["a", "b", "ab", "ba", "a.md", "b.py", "a b", ".x", "abab", "a*"]
GLOBS = ["*", "**", "a*", "*b", "*.md", "?", "a?", "[ab]", "[!a]*", "*a*", "a*b", "*a*b*", "a\\*", "[a-c]b"]
ODD = ["a\n", "\na", "a\nb", "a\r", " a", "a ", "a.md\n", "a\\b", "café.md"]


def random_lines(rng, negations, globs=GLOBS):
    return tuple(
        ("!" if rng.random() < negations else "")
        + rng.choice(["", "", "/"])
        + "/".join(rng.choices(NAMES[:5] + globs, k=rng.choice([1, 1, 2, 2, 3])))
        + rng.choice(["", "", "", "/"])
        for _ in range(rng.randint(1, 5))
    )


def random_paths(rng, names):
    return ["/".join(rng.choices(names, k=rng.randint(1, 4))) for _ in range(80)]


def test_agrees_with_the_library():
    rng = random.Random(1)
    # Across folders, pathspec lets `[!a]` match a slash and loses the `/` of `a/**/`. Git does neither.
    globs = [glob for glob in GLOBS if "!" not in glob]
    for _ in range(400):
        lines = tuple(line for line in random_lines(rng, 0, globs) if not line.endswith("**/"))
        paths = random_paths(rng, NAMES)
        library = GitIgnoreSpec.from_lines(lines)
        assert Patterns(lines).select(paths) == [path for path in paths if library.match_file(path)], lines


def test_agrees_with_git(tmp_path):
    rng = random.Random(2)
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, env=env, check=True)
    asked, ours = [], set()
    for case in range(500):
        lines, paths = random_lines(rng, 0.3), random_paths(rng, NAMES * 2 + ODD)
        (tmp_path / str(case)).mkdir()
        (tmp_path / str(case) / ".gitignore").write_text("\n".join(lines) + "\n")
        asked += [f"{case}/{path}" for path in paths]
        ours |= {f"{case}/{path}" for path in Patterns(lines).select(paths)}
    command = ["git", "-c", "core.ignoreCase=false", "check-ignore", "--no-index", "--stdin", "-z"]
    git = subprocess.run(command, cwd=tmp_path, env=env, input="\0".join(asked).encode(), capture_output=True)
    assert ours == set(git.stdout.decode().split("\0")[:-1])
    assert 0.1 < len(ours) / len(asked) < 0.9


def test_a_grant_is_never_wider_than_gitignore_and_an_exclusion_only_narrows_it():
    rng = random.Random(3)
    for _ in range(300):
        lines, paths = random_lines(rng, 0), random_paths(rng, NAMES + ODD)
        granted = set(Patterns(lines, grant=True).select(paths))
        assert granted <= set(Patterns(lines).select(paths))
        exclusion = random_lines(rng, 0)[0]
        narrowed = Patterns((*lines, f"!{exclusion}"), grant=True)
        assert set(narrowed.select(paths)) == granted - set(Patterns((exclusion,)).select(paths))
        assert narrowed.select(paths) == [path for path in paths if narrowed.matches(path)]


@pytest.mark.parametrize(
    ("lines", "inside", "outside"),
    [
        (["docs/*"], ["docs/a.md", "docs/a\nb"], ["docs/a/b.md", "docs", "x/docs/a.md"]),
        (["docs/**"], ["docs/a/b.md"], ["docs", "docs2/a"]),
        (["docs"], ["docs", "docs/a/b", "docs/\n"], ["src/docs/a", "docs\n", "Docs/a", "docs ", "x\n/docs"]),
        (["docs/"], ["docs/a"], ["docs", "src/docs/a"]),
        (["*.md"], ["a.md", "x\ny/é.md"], ["a.md/run.sh", "a.md\n"]),
        (["packages/*/src"], ["packages/a/src/b/c"], ["packages/a/b/src/c"]),
        (["app/\\[id\\]"], ["app/[id]/page.tsx"], ["app/i/page.tsx"]),
        (["src", "!src/auth"], ["src/a"], ["src/auth", "src/auth/a/b", "src/auth/\n"]),
        (["!src/auth", "src"], ["src/a"], ["src/auth/a"]),
        (["src/**", "!src/auth/*"], ["src/a"], ["src/auth/a/b"]),
        (["src", "!*.key", "src/tls"], ["src/tls/a"], ["src/tls/a.key"]),
        (["src", "!src/auth", "src/auth/public.py"], ["src/auth/public.py"], ["src/auth/a"]),
        (["src", "!src/auth/", "src/auth/*.md"], ["src/auth/a.md"], ["src/auth/a.py"]),
        ([], [], ["a"]),
    ],
)
def test_grants(lines, inside, outside):
    assert Patterns(tuple(lines), grant=True).select(inside + outside) == inside


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("/" + "*a" * 100 + "*b*c", "a" * 4000 + "c"),
        ("**/a/" * 15 + "b", "a/" * 2000 + "c"),
        ("*" * 200 + "x?", "y" * 4000),
    ],
    ids=["stars", "folders", "a run of stars"],
)
@pytest.mark.timeout(20)
def test_does_not_backtrack_without_end(line, path):
    assert not Patterns((line,)).matches(path)


def test_tries_only_the_globs_that_could_match(monkeypatch):
    tried = []
    for way in (Glob.fits, Glob.fits_one_star):
        monkeypatch.setattr(Glob, way.__name__, lambda *given, way=way: tried.append(given) or way(*given))
    lines = [line for n in range(300) for line in (f"*.e{n}", f"p{n}_*", f"d{n}/*.py", f"*-mid{n}-*")]
    paths = [path for n in range(300) for path in (f"x.e{n}", f"p{n}_x", f"d{n}/x.py", f"x-mid{n}-x")]
    assert Patterns(tuple(lines)).select([*paths, "other"]) == paths
    assert len(tried) == len(paths)


def test_is_a_plain_value_even_after_use():
    used = Patterns(("src", "*.md", "a/b"), grant=True)
    assert used.matches("src/a")
    copy = msgspec.json.decode(msgspec.json.encode(used), type=Patterns)
    assert {used, copy} == {copy}
    assert copy.bare_names == ("src",)
    assert not Patterns()


def test_overlaps_are_found_wherever_sampling_finds_one():
    rng = random.Random(4)
    simple = ["*", "**", "a*", "*b", "*.md"]
    for _ in range(300):
        one, other = (Patterns(random_lines(rng, 0, simple), grant=True) for _ in range(2))
        path = overlaps([one, other], lambda i, j: True).get((0, 1))
        if path:
            assert one.matches(path) and other.matches(path)
        else:
            assert not one.select(other.select(random_paths(rng, NAMES))), (one, other)
