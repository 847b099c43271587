"""Webhook payloads."""

import pygit2

from bot.sandbox.git import ZERO
from bot.sandbox.ids import node_id
from bot.sandbox.model import Activity, Event, Installation, Json, QueueEntry, Repo, Status
from bot.sandbox.shapes import accounts, commits, evidence, pulls
from bot.sandbox.world import World

MAX_PUSH_COMMITS = 2048
MAX_STATUS_BRANCHES = 10
_PUSH_LISTS = {"renamed": "added", "changed": "modified"}
_PASSED_ON = ("changes", "before", "after", "reason")


def payload(world: World, event: Event, installation: Installation) -> Json:
    repo = event.repo
    body: Json = {"action": event.action} if event.action else {}
    body["installation"] = {"id": installation.id, "node_id": node_id(installation)}
    body |= _about_repo(world, event, repo) if repo else _about_account(world, event)
    body |= {key: event.extra[key] for key in _PASSED_ON if key in event.extra}
    if repo:
        body["repository"] = accounts.repository(world, repo)
    if event.name == "push" and repo:  # only here are these two times numbers
        body["repository"] |= {"created_at": int(repo.created_at), "pushed_at": int(repo.pushed_at)}
    if installation.account.type == "Organization" and not event.name.startswith("installation"):
        body["organization"] = accounts.organization(world, installation.account)
    return body | {"sender": accounts.user(world, event.sender)}


def _about_account(world: World, event: Event) -> Json:
    it = event.subject
    match event.name:
        case "installation":
            repos = [accounts.repo_summary(repo) for repo in world.installed_repos(it)]
            listed = {"repositories": repos} if event.action in ("created", "deleted") else {}
            return {"installation": accounts.installation(world, it), **listed}
        case "installation_repositories":
            return {
                "installation": accounts.installation(world, it),
                "repository_selection": accounts.selection(it),
                "repositories_added": [],
                "repositories_removed": [],
                "requester": None,
                f"repositories_{event.action}": [
                    accounts.repo_summary(each) for each in event.extra["repos"]
                ],
            }
        case "membership":
            team = accounts.team(world, event.extra["team"])
            return {"scope": "team", "member": accounts.user(world, it), "team": team}
        case "team":
            return {"team": accounts.team(world, it)}
    org = accounts.organization(world, event.extra["org"])["url"]
    urls = {"url": f"{org}/memberships/{it.login}", "organization_url": org}
    return {"membership": {"user": accounts.user(world, it), "state": "active", "role": "member", **urls}}


def _about_repo(world: World, event: Event, repo: Repo) -> Json:
    it = event.subject
    match event.name:
        case "push":
            return _push(world, repo, it)
        case "pull_request":
            return {"number": it.number, "pull_request": pulls.pull_request(world, it)}
        case "pull_request_review":
            review = pulls.review(world, it) | {"state": it.state.lower()}
            return {"review": review, "pull_request": pulls.simple_pull(world, it.pull)}
        case "issue_comment":
            return {"comment": pulls.comment(world, it), "issue": pulls.issue(world, it.pull)}
        case "check_run":
            suite = evidence.simple_suite(world, it.suite)
            return {"check_run": evidence.check_run(world, it) | {"check_suite": suite}}
        case "check_suite":
            return {"check_suite": evidence.check_suite(world, it)}
        case "workflow_run":
            return {"workflow_run": evidence.workflow_run(world, it, it.workflow_run), "workflow": None}
        case "status":
            return _status(world, it)
        case "merge_group":
            return {"merge_group": _merge_group(it)}
        case "deployment":
            return {"deployment": evidence.deployment(world, it), "workflow": None, "workflow_run": None}
        case "deployment_status":
            deployment = evidence.deployment(world, it.deployment)
            return {"deployment_status": evidence.deployment_status(world, it), "deployment": deployment}
        case "member":
            return {"member": accounts.user(world, it)} | (
                {"changes": {}} if event.action == "edited" else {}
            )
        case "team":
            return {"team": accounts.team(world, it)}
    if owner := event.extra.get("old_owner"):
        was = accounts.user(world, owner) if owner.type == "User" else accounts.organization(world, owner)
        return {"changes": {"owner": {"from": {owner.type.lower(): was}}}}
    return {}


def _push(world: World, repo: Repo, push: Activity) -> Json:
    git, page = repo.git, accounts.repo_page(world, repo)

    def pushed(commit: pygit2.Commit) -> Json:
        paths: Json = {"added": [], "removed": [], "modified": []}
        for change in commits.changes(repo, commit):
            if change.previous_path:
                paths["removed"].append(change.previous_path)
            paths[_PUSH_LISTS.get(change.status, change.status)].append(change.path)
        return commits.simple_commit(commit) | paths | {"distinct": True, "url": f"{page}/commit/{commit.id}"}

    head = None if push.after == ZERO else git.resolve(push.after)
    others = (
        {sha for ref, sha in git.refs.items() if ref != push.ref} if push.before == ZERO else {push.before}
    )
    known = filter(None, map(git.resolve, others))
    return {
        "ref": push.ref,
        "before": push.before,
        "after": push.after,
        "base_ref": None,
        "created": push.before == ZERO,
        "deleted": head is None,
        "forced": push.kind == "force_push",
        "commits": [pushed(each) for each in git.commits(head, *known)[:MAX_PUSH_COMMITS]] if head else [],
        "head_commit": pushed(git.commit(head)) if head else None,
        "pusher": {"name": push.actor.login, "email": None},
        "compare": f"{page}/compare/{push.before[:12]}...{push.after[:12]}",
    }


def _status(world: World, status: Status) -> Json:
    repo, shape = status.repo, evidence.simple_status(world, status)
    branches = [(name, tip) for name, tip in repo.git.branches.items() if tip == status.sha]
    return {key: value for key, value in shape.items() if key not in ("node_id", "url")} | {
        "sha": status.sha,
        "name": repo.full_name,
        "commit": commits.commit(world, repo, repo.git.commit(status.sha)),
        "branches": [commits.short_branch(world, repo, *branch) for branch in branches[:MAX_STATUS_BRANCHES]],
    }


def _merge_group(entry: QueueEntry) -> Json:
    return {
        "head_sha": entry.head_sha,
        "head_ref": entry.head_ref,
        "base_sha": entry.base_sha,
        "base_ref": f"refs/heads/{entry.pull.base_ref}",
        "head_commit": commits.simple_commit(entry.pull.repo.git.commit(entry.head_sha)),
    }
