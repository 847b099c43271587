"""What GitHub says when it will not do something."""

from typing import Any


class Refusal(Exception):
    """Raised by the world for a person, and turned into the HTTP reply for an API caller."""

    def __init__(self, status: int, message: str, errors: list[dict[str, Any]] | None = None) -> None:
        super().__init__(message + "".join(f": {error['message']}" for error in errors or ()))
        self.status = status
        self.message = message
        self.errors = errors
        self.headers: dict[str, str] = {}


def not_found() -> Refusal:
    return Refusal(404, "Not Found")


def invalid(resource: str, field: str, message: str) -> Refusal:
    error = {"resource": resource, "code": "custom", "field": field, "message": message}
    return Refusal(422, "Validation Failed", [error])
