import json
import logging
import re
import sys
from pathlib import Path

import pytest

from bot import logs
from bot import settings as settings_module
from bot.settings import Settings, SettingsError
from tests.server import toy


def test_the_defaults_are_private_and_need_no_set_up():
    settings = Settings.from_env({"DATABASE_URL": "", "HEADBOUND_PLANS": " "})
    assert settings == Settings()
    assert (settings.has_credentials, settings.host, settings.train) == (False, "127.0.0.1", False)
    assert settings.database == "sqlite:///.headbound/headbound.sqlite"
    assert Settings.from_env({"PORT": "5000"}).host == "0.0.0.0"


@pytest.mark.parametrize(
    ("web", "api", "graphql"),
    [
        ("https://github.com", "https://api.github.com", "https://api.github.com/graphql"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql"),
        ("https://git.test", "https://git.test/api/v3", "https://git.test/api/graphql"),
    ],
)
def test_one_url_implies_the_others(web, api, graphql):
    for environ in ({"GITHUB_SERVER_URL": web + "/"}, {"GITHUB_API_URL": api}):
        settings = Settings.from_env(environ)
        assert (settings.web_url, settings.api_url, settings.graphql_url) == (web, api, graphql)


def test_the_key_may_be_one_line_or_a_file_saved_on_windows(tmp_path):
    key, file = toy.private_key(), tmp_path / "app.pem"
    file.write_text(key, "utf-8-sig", newline="\r\n")
    for given in (
        {"GITHUB_PRIVATE_KEY": key.replace("\n", "\\n")},
        {"GITHUB_PRIVATE_KEY": "", "GITHUB_PRIVATE_KEY_FILE": str(file)},
    ):
        settings = Settings.from_env(toy.environment("postgres://me:hunter2@db/x", **given))
        assert settings.private_key.strip() == key.strip()
        assert not re.search(f"PRIVATE|hunter2|{toy.SECRET}", repr(settings))


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("GITHUB_WEBHOOK_SECRET", " ", "must be set too"),
        ("GITHUB_APP_ID", "Iv23li", "whole number"),
        ("GITHUB_PRIVATE_KEY", "hunter2", "not a PEM private key"),
        ("GITHUB_PRIVATE_KEY_FILE", "app.pem", "both set"),
        ("GITHUB_API_URL", "git.test/api/v3", "not a plain URL"),
        ("HEADBOUND_PUBLIC_URL", "https://me:hunter2@bot.test", "not a plain URL"),
        ("HEADBOUND_PLANS", "https://github.com/acme/plans", "owner/repo"),
        ("HEADBOUND_TRAIN", "maybe", "one of true"),
        ("HEADBOUND_SWEEP_INTERVAL", "15m\nx", "whole number"),
        ("PORT", "70000", "from 0 to 65535"),
    ],
)
def test_a_bad_setting_is_one_line_that_names_it(name, value, cause):
    with pytest.raises(SettingsError, match=f"^{name} .*{cause}.*$") as raised:
        Settings.from_env(toy.environment("", **{name: value}))
    assert "hunter2" not in str(raised.value)


def test_every_variable_is_documented():
    names = re.compile(r"\b(?:GITHUB|HEADBOUND|DATABASE)_[A-Z_]+")
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text("utf-8")
    assert set(names.findall(Path(settings_module.__file__).read_text("utf-8"))) <= set(names.findall(page))


@pytest.mark.parametrize(
    "text",
    [
        "token ghs_hunter2",
        "Bearer eyJhunter2.e30.sig",
        "GET /callback?state=x&code=hunter2",
        "POST /app-manifests/hunter2/conversions",
        "postgresql://me:hunter2@db/x",
        "-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END RSA PRIVATE KEY-----",
        'my "hunter2" secret',
    ],
)
def test_secrets_are_hidden_wherever_they_reach_a_log_line(text):
    try:
        raise ValueError(text)
    except ValueError:
        record = logging.makeLogRecord({"msg": text, "exc_info": sys.exc_info(), "url": text})
    line = logs.JsonFormatter(['my "hunter2" secret']).format(record)
    assert "hunter2" not in line
    assert "ValueError" in json.loads(line)["exception"]
