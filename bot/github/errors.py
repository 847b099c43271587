"""What can go wrong in a call to GitHub, sorted by what the caller should do about it."""


class GitHubError(Exception):
    """Any failed call. Messages never hold a token."""


class NotFound(GitHubError):
    """It does not exist, or this identity may not know that it does."""


class Refused(GitHubError):
    """GitHub understood and said no; asking again will not help."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message


class Unavailable(GitHubError):
    """No usable answer. A write that ends this way may still have been applied."""

    def __init__(self, message: str, retry_at: float) -> None:
        super().__init__(message)
        self.message = message
        self.retry_at = retry_at


class RateLimited(Unavailable):
    """GitHub's limit was reached, or would have been by this call."""


class InstallationGone(GitHubError):
    """The installation is suspended or deleted."""


class NoToken(GitHubError):
    """A command needs the user's token and found none that can be sent."""
