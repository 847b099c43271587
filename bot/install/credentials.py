"""What the set-up page stores: environment variables, in a file that only its owner can read."""

import io
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from bot.settings import Settings, SettingsError

FILE_NAME = "app.env"


def load_settings(environ: Mapping[str, str]) -> Settings:
    """The environment, over what set-up stored. With an App's id in the environment, the file is ignored."""
    data_dir = Settings.from_env({"HEADBOUND_DATA_DIR": environ.get("HEADBOUND_DATA_DIR", "")}).data_dir
    path = data_dir / FILE_NAME
    stored = None if environ.get("GITHUB_APP_ID", "").strip() else _read(path)
    if stored is None:
        return Settings.from_env(environ)
    try:
        names_an_app = Settings.from_env(stored).has_credentials
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None
    if not names_an_app:
        raise SettingsError(f"{path} names no App; delete it to register a new one")
    return settings_with(stored, environ)


def settings_with(stored: Mapping[str, str], environ: Mapping[str, str]) -> Settings:
    given = {name: value for name, value in environ.items() if value.strip()}
    if "GITHUB_PRIVATE_KEY_FILE" in given:
        given.setdefault("GITHUB_PRIVATE_KEY", "")  # Another way to override the stored key.
    return Settings.from_env({**stored, **given})


def as_text(variables: Mapping[str, str]) -> str:
    """One line each and no quotes, which is what `docker run --env-file` and most hosts take."""
    return "".join(
        name + "=" + value.strip().replace("\n", "\\n") + "\n" for name, value in variables.items()
    )


def prepare(data_dir: Path) -> None:
    """Fail before GitHub hands over a key that could not be kept."""
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=data_dir).close()
    except OSError as error:
        raise SettingsError(
            f"cannot write to {data_dir} ({error.strerror}); set HEADBOUND_DATA_DIR to a writable folder"
        ) from None


def store(data_dir: Path, variables: Mapping[str, str]) -> Path:
    """The file appears whole or not at all, and is never readable by others."""
    path = data_dir / FILE_NAME
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=data_dir, delete=False) as draft:
        try:
            draft.write(as_text(variables))
            draft.flush()
            os.fsync(draft.fileno())
        except OSError:
            os.unlink(draft.name)
            raise
    os.replace(draft.name, path)
    return path


def _read(path: Path) -> dict[str, str] | None:
    try:
        text = path.read_text("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise SettingsError(
            f"{path} cannot be read ({error.strerror}); run as the user who owns it"
        ) from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8; save it again as UTF-8") from None
    variables = {}
    for entry in parse_stream(io.StringIO(text)):
        if entry.error or (entry.key and entry.value is None):
            raise SettingsError(f"{path}:{entry.original.line} is not NAME=value; keep each on one line")
        if entry.key:
            variables[entry.key] = entry.value or ""
    return variables
