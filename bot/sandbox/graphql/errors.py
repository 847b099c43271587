"""GitHub's typed GraphQL errors. They travel under HTTP 200, beside whatever could be resolved."""


class Problem(Exception):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def not_found(what: str) -> Problem:
    return Problem("NOT_FOUND", f"Could not resolve {what}.")
