import stat

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.install import credentials
from bot.settings import Settings, SettingsError

PEM = (
    rsa.generate_private_key(65537, 2048)
    .private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    .decode()
    .strip()
)
STORED = {
    "GITHUB_APP_ID": "7",
    "GITHUB_PRIVATE_KEY": PEM + "\n",
    "GITHUB_WEBHOOK_SECRET": "hush",
    "HEADBOUND_TRAIN": "true",
}


@pytest.fixture
def path(tmp_path):
    return credentials.store(tmp_path, STORED)


def load(path, **environ):
    return credentials.load_settings({"HEADBOUND_DATA_DIR": str(path.parent), **environ})


def essentials(settings):
    return settings.app_id, settings.private_key, settings.webhook_secret, settings.train


def test_the_file_is_private_and_reads_back(path):
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(path.parent.iterdir()) == [path]
    assert essentials(load(path)) == (7, PEM, "hush", True)


def test_its_lines_work_as_a_hosts_variables(path):
    environ = dict(line.split("=", 1) for line in path.read_text().splitlines())
    assert essentials(Settings.from_env(environ)) == (7, PEM, "hush", True)


def test_the_environment_wins_unless_it_is_empty(path):
    assert not load(path, HEADBOUND_TRAIN="false").train
    assert load(path, HEADBOUND_TRAIN="").train


def test_one_credential_can_be_overridden(path):
    assert essentials(load(path, GITHUB_WEBHOOK_SECRET="rotated")) == (7, PEM, "rotated", True)


def test_another_app_in_the_environment_takes_nothing_from_the_file(path):
    settings = load(path, GITHUB_APP_ID="8", GITHUB_PRIVATE_KEY=PEM, GITHUB_WEBHOOK_SECRET="other")
    assert essentials(settings) == (8, PEM, "other", False)


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "# Mine\n\n" + text.replace("GITHUB_APP_ID=7", "export GITHUB_APP_ID = '7'  # the App"),
        lambda text: text.replace(PEM.replace("\n", "\\n"), f'"{PEM}\n"'),
    ],
)
def test_a_file_edited_by_hand_reads_the_same(path, edit):
    path.write_bytes(edit(path.read_text()).encode())
    assert essentials(load(path)) == (7, PEM, "hush", True)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace("\\n", "\n").encode(), r"app.env:\d+ is not NAME=value"),
        (lambda text: text.encode("utf-16"), "is not UTF-8"),
        (lambda text: text.replace("=7", "=seven").encode(), "app.env: GITHUB_APP_ID"),
        (lambda text: b"", "names no App"),
    ],
)
def test_a_damaged_file_is_named_and_never_leads_to_a_new_set_up(path, edit, message):
    path.write_bytes(edit(path.read_text()))
    with pytest.raises(SettingsError, match=message) as raised:
        load(path)
    assert PEM.splitlines()[2] not in str(raised.value)


def test_no_file_means_no_credentials(tmp_path):
    assert not load(tmp_path / "app.env").has_credentials
