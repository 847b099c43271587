import json
import subprocess
import sys

import jsonschema
import pytest
import yaml

from bot.cli.main import main
from bot.plan.folder import classify
from bot.plan.formats import json_schemas
from bot.plan.lint import lint
from tests.plan.support import CONFIG, PLAN, edited

FILE = "changes/currency.yml"


def linted(files):
    return lint({path: text.encode() for path, text in files.items()})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "changes").mkdir()
    (tmp_path / FILE).write_text(PLAN)
    return tmp_path


@pytest.fixture
def run(folder, capsys):
    def run(*arguments):
        return main(["lint", *arguments, "--json"]), json.loads(capsys.readouterr().out)

    return run


def test_classify():
    assert classify("changes/a.b.yaml") == ("manifest", "a.b")
    assert classify("changes/a.decisions.yml") == ("decisions", "a")
    assert classify("roles/r.yml") == ("role", "r")
    assert classify("headbound.yml") == ("policy", "headbound")
    assert not any(
        map(classify, ["changes/old/a.yml", "changes/README.md", "x/headbound.yml", "changes/a.yml\n"])
    )


@pytest.mark.parametrize(
    ("edit", "line", "words"),
    [
        ({"web": "after: []", "swap": ("    checks: [bundle]\n", "")}, 13, "no acceptance check"),
        (
            {"web": "after: []", "top": "decisions: {name: d, owner: o, paths: '*.sql'}"},
            14,
            "not independent",
        ),
        (
            {"web": "after: []", "top": "contract: {repo: api, paths: /openapi}"},
            14,
            "before `api-compatible`",
        ),
        ({"web": "owns: []"}, 14, "may change no file"),
        ({"web": "owns: .github/workflows"}, 15, "is protected"),
        ({"top": "areas: {clients: ui}"}, 10, "did you mean `clients`?"),
        ({"web": "forbidden: client", "top": "areas: {client: ui}"}, 15, "only `owns` knows areas"),
        ({"swap": ("  - name: web-producer\n", "")}, 9, "no step belongs to `web`"),
        ({"top": "flags: {name: f, owner: o, remove_after: r}"}, 15, "nothing ends"),
        ({"web": "role: writer"}, 15, "no `roles/writer.yml`"),
    ],
)
def test_warns(edit, line, words):
    report = linted({FILE: edited(**edit)})
    [warning] = report.warnings
    assert (report.errors, warning.line) == ((), line)
    assert words in warning.message


def test_live_changes_that_claim_one_path_are_warned():
    tax = PLAN.replace("currency", "tax").replace("[openapi, src/invoice]", "src").replace("[client]", "tax")
    [warning] = linted({FILE: PLAN, "changes/tax.yml": tax}).warnings
    assert (warning.file, warning.line) == ("changes/tax.yml", 7)
    assert "`src/invoice`" in warning.message and "`currency`" in warning.message
    assert not linted({FILE: PLAN, "changes/tax.yml": tax + "closed: true"}).warnings


def test_two_files_for_one_change_are_an_error():
    report = linted({FILE: PLAN, "changes/currency.yaml": PLAN})
    assert [error.file for error in report.errors] == ["changes/currency.yaml", FILE]


def test_files_that_have_no_effect_are_warned():
    stray = {"changes/old/a.yml": "", "changes/curency.decisions.yml": ""}
    report = linted({FILE: PLAN, "changes/README.md": "", **stray})
    assert {warning.file for warning in report.warnings} == set(stray)


@pytest.mark.parametrize("path", [".", "changes", FILE])
def test_json(run, path):
    api = {"name": "api-compatible", "repo": "api", "base": "0412345", "owns": ["openapi", "src/invoice"]}
    web = {"name": "web-producer", "repo": "web", "base": None, "owns": ["client"]}
    steps = [api | {"after": [], "proof": []}, web | {"after": ["api-compatible"], "proof": []}]
    plans = [{"change_id": "currency", "contract_revision": "3e81d07", "steps": steps}]
    expected = {"schema": "headbound.lint/1", "ok": True, "errors": [], "warnings": [], "plans": plans}
    assert run(path) == (0, expected)


def test_one_manifest_is_read_with_its_policy_but_not_blamed_for_its_neighbours(run, folder):
    (folder / "changes/broken.yml").write_text("[")
    assert run(FILE)[0] == 0
    (folder / "headbound.yml").write_text("\nsolo: perhaps")
    code, report = run(FILE)
    assert (code, report["ok"]) == (1, False)
    assert [(error["file"], error["line"]) for error in report["errors"]] == [("headbound.yml", 2)]
    assert [error["file"] for error in run(".")[1]["errors"]] == ["changes/broken.yml", "headbound.yml"]


def test_a_draft_may_have_any_name(run, folder):
    (folder / "draft.txt").write_text(PLAN)
    code, report = run("draft.txt")
    assert (code, report["warnings"], len(report["plans"])) == (0, [], 1)


def test_roles_are_checked(run, folder):
    (folder / "roles").mkdir()
    (folder / "roles/writer.yml").write_text("nonsense: 1")
    assert {error["file"] for error in run(".")[1]["errors"]} == {"roles/writer.yml"}


def test_text_and_annotations(folder, capsys, monkeypatch):
    (folder / "a,b\n.yml").write_text(edited(top="wave: 5%"))
    cause = "`wave` must be a whole number from 1 to 1000, not "
    assert main(["lint", "a,b\n.yml"]) == 1
    assert capsys.readouterr().out == f"a,b\\n.yml:15: error: {cause}`5%`\n1 file, 1 error, 0 warnings\n"
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(folder))
    monkeypatch.chdir("changes")
    assert main(["lint", "../a,b\n.yml"]) == 1
    assert capsys.readouterr().out.startswith(f"::error file=a%2Cb%0A.yml,line=15::{cause}`5%25`\n")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["lint", "missing.yml"], "cannot read"), (["lint", "empty"], "holds no"), (["lnit"], "mean `lint`")],
)
def test_a_usage_error_is_one_line(folder, capsys, arguments, words):
    (folder / "empty").mkdir()
    assert main(arguments) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert words in line


def test_lint_imports_no_server_code(folder):
    command = [sys.executable, "-X", "importtime", "-m", "bot", "lint", "."]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "bot.plan.manifest" in imported
    assert not imported & {"aiohttp", "asyncio", "sqlalchemy", "pathspec", "bot.roles"}


def test_the_examples_are_clean(run):
    code, report = run(str(CONFIG))
    assert (code, report["errors"], report["warnings"], len(report["plans"])) == (0, [], [], 2)


@pytest.mark.parametrize("file", json_schemas())
def test_the_schemas_are_current(file):
    published = json.loads((CONFIG / "schemas" / file).read_text())
    assert published == json_schemas()[file], "run: python -m bot.plan.formats config/schemas"


@pytest.mark.parametrize(
    "file", [CONFIG / "headbound.yml", *sorted(CONFIG.glob("changes/*"))], ids=lambda f: f.name
)
def test_the_examples_fit_their_schemas_and_typos_do_not(file):
    kind, _ = classify(file.relative_to(CONFIG).as_posix())
    schema = json_schemas()[f"{kind}.schema.json"]
    text = file.read_text()
    jsonschema.validate(yaml.safe_load(text), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(
            yaml.safe_load(text.replace("owns:", "onws:").replace("evidence", "evidnce")), schema
        )
