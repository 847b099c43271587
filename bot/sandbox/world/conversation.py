"""Reviews, comments and reactions."""

from bot.sandbox.errors import Refusal, invalid
from bot.sandbox.model import Comment, Pull, Reaction, Review
from bot.sandbox.world.pulls import Pulls
from bot.sandbox.world.state import Who, require_writable

MAX_COMMENT = 65_536
REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")
VOTES = ("APPROVED", "CHANGES_REQUESTED")


class Conversation(Pulls):
    def review(
        self, pull: Pull, *, by: Who, state: str = "approved", body: str = "", commit: str | None = None
    ) -> Review:
        """Review the head, or the earlier `commit` that the reviewer still had on screen."""
        require_writable(pull.repo)
        author, state = self.account(by), state.upper()
        if state not in (*VOTES, "COMMENTED"):
            raise invalid("PullRequestReview", "event", f"{state.lower()} is not a kind of review")
        if author is pull.author and state in VOTES:
            verb = "approve" if state == "APPROVED" else "request changes on"
            raise invalid("PullRequestReview", "user_id", f"Can not {verb} your own pull request")
        sha = self.commit_id(pull.repo, commit) if commit else pull.head_sha
        review = self.keep(Review(self.next_large_id(), pull, author, state, sha, self.now(), body))
        pull.reviews.append(review)
        pull.updated_at = self.now()
        self.emit("pull_request_review.submitted", author, review, pull.repo)
        return review

    def edit_review(self, review: Review, body: str, *, by: Who) -> None:
        changes = {"body": {"from": review.body}}
        review.body = body
        self.emit("pull_request_review.edited", self.account(by), review, review.pull.repo, changes=changes)

    def dismiss(self, review: Review, *, by: Who) -> None:
        if review.state not in VOTES:
            raise Refusal(422, f"Can not dismiss a {review.state.lower()} pull request review")
        review.state = "DISMISSED"
        self.note(review.pull, "review_dismissed", self.account(by))
        self.emit("pull_request_review.dismissed", self.account(by), review, review.pull.repo)

    def comment(self, pull: Pull, text: str, *, by: Who) -> Comment:
        _check_comment(pull, text)
        comment = Comment(self.next_large_id(), pull, self.account(by), text, self.now(), self.now())
        pull.comments.append(self.keep(comment))
        pull.updated_at = self.now()
        self.emit("issue_comment.created", comment.author, comment, pull.repo)
        return comment

    def edit_comment(self, comment: Comment, text: str, *, by: Who) -> None:
        _check_comment(comment.pull, text)
        changes = {"body": {"from": comment.body}}
        comment.body, comment.editor = text, self.account(by)
        comment.pull.updated_at = comment.updated_at = comment.edited_at = self.now()
        self.emit("issue_comment.edited", comment.editor, comment, comment.pull.repo, changes=changes)

    def delete_comment(self, comment: Comment, *, by: Who) -> None:
        require_writable(comment.pull.repo)
        comment.pull.comments.remove(comment)
        del self.by_id[comment.id]
        self.emit("issue_comment.deleted", self.account(by), comment, comment.pull.repo)

    def react(self, comment: Comment, content: str, *, by: Who) -> Reaction:
        """Reacting the same way again gives the first reaction. No webhook is sent."""
        require_writable(comment.pull.repo)
        if content not in REACTIONS:
            raise invalid("Reaction", "content", f"content is not one of {', '.join(REACTIONS)}")
        author = self.account(by)
        for reaction in comment.reactions:
            if (reaction.author, reaction.content) == (author, content):
                return reaction
        comment.reactions.append(Reaction(self.next_id(), author, content, self.now()))
        return comment.reactions[-1]


def _check_comment(pull: Pull, text: str) -> None:
    require_writable(pull.repo)
    if not text.strip():
        raise invalid("IssueComment", "body", "Body cannot be blank")
    if len(text) > MAX_COMMENT:
        raise invalid("IssueComment", "body", f"Body is too long (maximum is {MAX_COMMENT} characters)")
