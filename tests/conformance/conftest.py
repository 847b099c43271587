from tests.conformance.observer import conformance  # noqa: F401
