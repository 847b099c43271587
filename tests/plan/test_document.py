import pytest
import yaml

from bot.plan import document
from bot.plan.document import MAX_BYTES, Problems, read_document
from tests.plan.support import PLAN, errors, read


@pytest.fixture(autouse=True, params=["default", "without libyaml"])
def parser(request, monkeypatch):
    if request.param != "default":
        monkeypatch.setattr(document, "_LOADER", yaml.BaseLoader)


def load(text):
    problems = Problems("f.yml")
    node = read_document(text if isinstance(text, bytes) else text.encode(), problems)
    problems.raise_if_any()
    return node


def test_scalars_are_text_unless_types_are_asked_for():
    node = load("[0412345, 1234e567, no, 1.10, 2027-01-02, 3, '3', true, null]")
    assert node.plain() == ["0412345", "1234e567", "no", "1.10", "2027-01-02", "3", "3", "true", "null"]
    assert node.plain(typed=True) == ["0412345", "1234e567", "no", 1.1, "2027-01-02", 3, "3", True, None]


def test_anchors_and_merge_keys_work_as_in_yaml():
    text = "a: &a {x: p, y: p}\nb: &b {y: q, z: q}\nc: {x: r, <<: [*a, *b]}\nd: *a"
    assert load(text).plain() == yaml.safe_load(text)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PLAN,
        PLAN.replace("\n", "\r\n"),
        PLAN.replace("\n", "  \n\n"),
        f"---\n{PLAN}---\n",
        PLAN[:-1],
    ],
    ids=["byte order mark", "CRLF", "spaces", "markers", "no last newline"],
)
def test_a_file_as_people_save_it_reads_the_same(text):
    assert read(text) == read(PLAN)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))
CHAIN = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a: 1\nb: 2\na: 3", 3, "repeated key `a`; it is also on line 1"),
        ("a:\n\t- b", 2, "not tabs"),
        ("a: 1\nowns: [*.md]", 2, "in quotes"),
        ("owns: [*docs]", 1, "in quotes"),
        ("owns:\n  - !src/auth\n", 2, "as a tag; put the value in quotes"),
        ("owner: @acme/leads", 1, "in quotes"),
        ("exempt: [renovate[bot]]", 1, '"api-agent[bot]"'),
        ("a: [b\nc: d", 2, "from line 1"),
        ("a: 1\n---\nb: 2", 3, "second YAML document"),
        ("a: &a [*a]", 1, "no finished anchor"),
        ("a: 1\nb:\u00a02\nc: 3", 2, "no-break space"),
        ("<<: x", 1, "mappings only"),
        ("? [a]\n: b", 1, "key must be text"),
        ("a: 1\nb: \0", 2, "control character"),
        ("a: 1\nb: é".encode("latin-1"), 2, "not UTF-8"),
        ("a: 1".encode("utf-16"), 1, "not UTF-8"),
        pytest.param("#" * (MAX_BYTES + 1), 1, "512 KiB", id="large"),
        pytest.param("[" * 50 + "]" * 50, 1, "40 levels", id="deep"),
        pytest.param("[" * 100_000, 1, "nest", id="endless"),
        pytest.param(CHAIN, 41, "40 levels", id="deep through aliases"),
        pytest.param(BOMB, 6, "aliases expanded", id="many values"),
        pytest.param(f"a: &a {'x' * 50_000}\nb: [{'*a, ' * 50}]", 2, "aliases expanded", id="much text"),
    ],
)
def test_refuses(text, line, words):
    [(found_line, message)] = errors(text, load)
    assert found_line == line
    assert words in message
