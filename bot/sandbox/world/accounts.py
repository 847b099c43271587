"""People, organisations, teams, and their access."""

from collections.abc import Iterable
from typing import Literal

from bot.sandbox.errors import Refusal
from bot.sandbox.model import ACCESS_LEVELS, Account, Repo, Team
from bot.sandbox.world.state import State, Who


class Accounts(State):
    def _add_account(self, login: str, kind: Literal["User", "Organization", "Bot"]) -> Account:
        if self.find_account(login):
            raise Refusal(422, f"The name {login} is already taken.")
        account = self.keep(Account(self.next_id(), login, kind))
        self.accounts[account.id] = self._logins[login.lower()] = account
        return account

    def add_org(self, login: str) -> Account:
        return self._add_account(login, "Organization")

    def add_user(
        self, login: str, org: Who | None = None, access: str = "write", teams: Iterable[str] = ()
    ) -> Account:
        """A person. With `org`, they have `access` to all its repositories and join its `teams`."""
        user = self._add_account(login, "User")
        if org:
            self.set_access(org, user, access)
            for slug in teams:
                self.join_team(self.team(org, slug), user)
        return user

    def delete_user(self, who: Who) -> None:
        user = self.account(who)
        for owner in self.accounts.values():
            if user in owner.members:
                self.set_access(owner, user, "none")
        user.deleted = True
        del self._logins[user.login.lower()]
        self.tokens = {token: caller for token, caller in self.tokens.items() if caller.account is not user}

    def set_access(self, where: Repo | Who, who: Who, level: str) -> None:
        """Set a role on one repository, or on all of an account's. "none" removes the person."""
        if level not in ACCESS_LEVELS:
            raise Refusal(422, f"Access is one of {', '.join(ACCESS_LEVELS)}, not {level}.")
        user = self.account(who)
        place = where if isinstance(where, Repo) else self.account(where)
        roles = place.collaborators if isinstance(place, Repo) else place.members
        before = roles.pop(user, None)
        if level != "none":
            roles[user] = level
        action = "removed" if level == "none" else "edited" if before else "added"
        if isinstance(place, Repo):
            self.emit(f"member.{action}", place.owner, user, place)
        elif place.type == "Organization" and action != "edited":
            for team in place.teams.values():
                if level == "none" and user in team.members:
                    self.leave_team(team, user)
            self.emit(f"organization.member_{action}", place, user, org=place)

    def team(self, org: Who, slug: str, parent: Team | None = None) -> Team:
        """The organisation's team, made on first use."""
        owner = self.account(org)
        if owner.type != "Organization":
            raise Refusal(422, f"{owner.login} is a personal account, which has no teams.")
        if slug.lower() not in owner.teams:
            owner.teams[slug.lower()] = self.keep(Team(self.next_id(), owner, slug.lower(), parent))
        return owner.teams[slug.lower()]

    def join_team(self, team: Team, who: Who, state: str = "active") -> None:
        user = self.account(who)
        team.members[user] = state
        if state == "active":
            team.org.members.setdefault(user, "read")
            self.emit("membership.added", team.org, user, org=team.org, team=team)

    def leave_team(self, team: Team, who: Who) -> None:
        user = self.account(who)
        del team.members[user]
        self.emit("membership.removed", team.org, user, org=team.org, team=team)

    def set_team_access(self, repo: Repo, team: Team, level: str) -> None:
        before = repo.team_access.pop(team, None)
        if level == "none":
            self.emit("team.removed_from_repository", team.org, team, repo)
            return
        repo.team_access[team] = level
        if before:
            self.emit("team.edited", team.org, team, repo, changes={})
        else:
            self.emit("team.added_to_repository", team.org, team, repo)

    def delete_team(self, team: Team) -> None:
        for child in [each for each in team.org.teams.values() if each.parent is team]:
            self.delete_team(child)
        del team.org.teams[team.slug]
        for repo in self.repos.values():
            repo.team_access.pop(team, None)
        self.emit("team.deleted", team.org, team, org=team.org)
