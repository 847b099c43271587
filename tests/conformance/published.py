"""GitHub's published specifications, fetched from npm at pinned versions into .cache/.

`python -m tests.conformance.published` fetches them ahead of a test run.
"""

import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

CACHE = Path(__file__).parents[2] / ".cache" / "github-specs"


class Published(NamedTuple):
    package: str
    version: str
    member: str

    @property
    def path(self):
        return CACHE / f"{self.package}-{self.version}{Path(self.member).suffix}"


GRAPHQL = Published("graphql-schema", "16.0.0", "schema.graphql")
REST = Published("openapi", "24.0.0", "generated/api.github.com.json")
WEBHOOKS = Published("openapi-webhooks", "12.1.0", "generated/api.github.com.json")
EXAMPLES = Published("webhooks-examples", "7.6.1", "api.github.com/index.json")


def fetch(spec):
    """Keep the one file that we need of a package. Nothing in the package is run."""
    if spec.path.exists():
        return spec.path
    if not shutil.which("npm"):
        raise OSError("npm is not installed")
    CACHE.mkdir(parents=True, exist_ok=True)
    name = f"@octokit/{spec.package}@{spec.version}"
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        command = ["npm", "pack", "--ignore-scripts", "--fetch-retries=0", "--fetch-timeout=60000", name]
        packed = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if packed.returncode:
            raise OSError(f"npm could not fetch {name}: {packed.stderr.strip()}")
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            whole = Path(folder, "whole")
            whole.write_bytes(archive.extractfile(f"package/{spec.member}").read())
        whole.replace(spec.path)  # Atomic, since parallel test workers share the cache.
    return spec.path


def read(spec):
    """The file's bytes. Where it cannot be had the test is skipped, except in CI."""
    try:
        return fetch(spec).read_bytes()
    except OSError as error:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"GitHub's published specifications are needed, and {error}")


if __name__ == "__main__":
    for published in (GRAPHQL, REST, WEBHOOKS, EXAMPLES):
        print(fetch(published))
