"""Databases for tests: SQLite, or PostgreSQL where HEADBOUND_TEST_POSTGRES names a server (.ci/postgres)."""

import gc
import os
import uuid
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from tests.conformance.observer import conformance  # noqa: F401


def pytest_collection_finish():
    """Full garbage collections would otherwise walk every imported module, again and again."""
    gc.freeze()


@pytest.fixture
def database_url(request, tmp_path):
    """An empty database of the kind under test."""
    if os.environ.get("HEADBOUND_TEST_POSTGRES"):
        return request.getfixturevalue("postgres_url")
    return f"sqlite:///{tmp_path / 'headbound.sqlite'}"


@pytest.fixture
def postgres_url():
    """An empty PostgreSQL database, for a test that means nothing on SQLite."""
    server = os.environ.get("HEADBOUND_TEST_POSTGRES")
    if not server:
        pytest.skip("needs PostgreSQL: set HEADBOUND_TEST_POSTGRES, as .ci/postgres shows")
    with empty_postgres(server) as url:
        yield url


@contextmanager
def empty_postgres(server):
    url = sa.make_url(server)
    admin = sa.create_engine(
        url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT", poolclass=sa.NullPool
    )
    name = f"headbound_test_{uuid.uuid4().hex}"
    with admin.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    try:
        yield url.set(database=name).render_as_string(hide_password=False)
    finally:
        with admin.connect() as connection:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
