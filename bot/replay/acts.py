"""What people, agents and CI do on GitHub: one function for each event that changes the sandbox's world."""

from functools import singledispatch
from posixpath import join

from pygit2.enums import FileMode

from bot.judge.receipts import CHECK_NAME, SCHEMA, Statement, write_statement
from bot.plan.document import quote
from bot.replay import events
from bot.replay.fields import MAX_GENERATED
from bot.replay.stage import APP_SLUG, Impossible, Stage
from bot.sandbox.git import File
from bot.sandbox.model import CheckSuite, Comment, Repo


@singledispatch
def act(event: events.Event, stage: Stage) -> None:
    raise TypeError(f"{type(event).__name__} does not act on GitHub")


@act.register
def _commit(event: events.Commit, stage: Stage) -> None:
    upstream, by = stage.repo_made_if_new(event.repo), stage.actor(event.by)
    repo = stage.world.fork(upstream, by) if event.fork else upstream
    if event.from_:
        start: str | None = stage.revision(repo, event.from_)
    else:
        start = repo.git.tip(event.branch) or upstream.git.tip(upstream.default_branch)
    sha = stage.world.commit(
        repo,
        event.branch,
        by=by,
        start=start,
        message=event.message or None,
        trailers=event.trailers,
        write=_files(event, stage, repo, start),
        delete=event.delete,
        rename=event.rename,
        merge=event.merge and stage.revision(repo, event.merge),
        revert=event.revert and stage.revision(repo, event.revert),
        moves_approvals=event.moves_approvals,
    )
    stage.label_commit(event.as_, upstream, sha)


def _files(event: events.Commit, stage: Stage, repo: Repo, parent: str | None) -> dict[str, File]:
    if sum(event.generate.values()) > MAX_GENERATED:
        raise Impossible(f"`generate` makes more than the limit of {MAX_GENERATED:,} files")
    generated = (f"{prefix}{n}" for prefix, count in event.generate.items() for n in range(1, count + 1))
    texts = dict.fromkeys(generated, "generated\n") | event.write

    def current(path: str) -> str:
        if path in texts:
            return texts[path]
        data = repo.git.read(parent, path) if parent else None
        if data is None:
            raise Impossible(f"there is no file {quote(path)} on {quote(event.branch)}")
        return data.decode()

    for path, (old, new) in event.replace.items():
        if old not in current(path):
            raise Impossible(f"{quote(path)} does not hold {quote(old)}, so it cannot be replaced")
        texts[path] = current(path).replace(old, new)
    return (
        {path: File(text) for path, text in texts.items()}
        | {path: File(current(path), FileMode.BLOB_EXECUTABLE) for path in event.executable}
        | {path: File(stage.sha(label), FileMode.COMMIT) for path, label in event.submodule.items()}
    )


@act.register
def _branch(event: events.Branch, stage: Stage) -> None:
    repo, by = stage.repo(event.repo), stage.actor(event.by)
    sha = stage.revision(repo, event.at)
    stage.world.push(stage.world.fork(repo, by) if event.fork else repo, event.name, sha, by=by)


@act.register
def _delete_branch(event: events.DeleteBranch, stage: Stage) -> None:
    stage.world.delete_branch(stage.repo(event.repo), event.name, by=stage.actor(event.by))


@act.register
def _open(event: events.Open, stage: Stage) -> None:
    repo, by = stage.repo(event.repo), stage.actor(event.by)
    pull = stage.world.open_pull(
        repo,
        event.branch,
        by=by,
        into=event.into,
        title=event.title,
        body=event.body,
        draft=event.draft,
        head_repo=stage.world.fork(repo, by) if event.fork else repo,
    )
    if event.as_:
        stage.pulls[event.as_] = pull


@act.register
def _edit(event: events.Edit, stage: Stage) -> None:
    pull, by = stage.pulls[event.pr], stage.actor(event.by)
    stage.world.edit_pull(pull, by=by, into=event.into or None, body=event.body, draft=event.draft)


@act.register
def _close(event: events.Close, stage: Stage) -> None:
    stage.world.close_pull(stage.pulls[event.pr], by=stage.actor(event.by))


@act.register
def _reopen(event: events.Reopen, stage: Stage) -> None:
    stage.world.reopen_pull(stage.pulls[event.pr], by=stage.actor(event.by))


@act.register
def _merge(event: events.Merge, stage: Stage) -> None:
    pull = stage.pulls[event.pr]
    sha = stage.world.merge(pull, by=stage.actor(event.by), method=event.method)
    stage.label_commit(event.as_, pull.repo, sha)


@act.register
def _revert(event: events.Revert, stage: Stage) -> None:
    pull = stage.world.revert_pull(stage.pulls[event.pr], by=stage.actor(event.by))
    if event.as_:
        stage.pulls[event.as_] = pull


@act.register
def _enqueue(event: events.Enqueue, stage: Stage) -> None:
    pull = stage.pulls[event.pr]
    entry = stage.world.enqueue(pull, by=stage.actor(event.by))
    stage.label_commit(event.as_, pull.repo, entry.head_sha)


@act.register
def _dequeue(event: events.Dequeue, stage: Stage) -> None:
    pull = stage.pulls[event.pr]
    if not pull.queue_entry:
        raise Impossible(f"{quote(event.pr)} is not in a merge queue")
    stage.world.dequeue(pull, by=stage.actor(event.by))


@act.register
def _check(event: events.Check, stage: Stage) -> None:
    world, (repo, sha) = stage.world, stage.commit(event.at)
    if event.forged or event.text:
        for name in event.name:
            _post_check_run(stage, repo, sha, name, event.by, event.result, event.text)
        return
    at_first = "in_progress" if event.took else event.result
    if event.rerun or event.finish:
        suite = _latest_suite(event, stage)
    else:
        suite = world.check(repo, sha, event.name, result=at_first, by=event.by, workflow=event.workflow)
    if event.rerun:
        world.rerun(suite, event.name, result=at_first)
    if event.took or event.finish:
        stage.clock.advance(event.took)
        for run in suite.latest_runs:
            if run.name in event.name:
                world.finish(run, event.result)


def _latest_suite(event: events.Check, stage: Stage) -> CheckSuite:
    repo, sha = stage.commit(event.at)
    for suite in reversed(repo.suites.get(sha, ())):
        if suite.app.slug == event.by and {run.name for run in suite.runs}.issuperset(event.name):
            return suite
    raise Impossible(f"{quote(', '.join(event.name))} has not started on {quote(event.at)}")


def _post_check_run(stage: Stage, repo: Repo, sha: str, name: str, by: str, result: str, text: str) -> None:
    stage.world.create_check_run(repo, sha, name, by=by, result=result, title=name, summary=name, text=text)


@act.register
def _status(event: events.Status, stage: Stage) -> None:
    for name in event.name:
        stage.world.set_status(*stage.commit(event.at), name, event.result, by=stage.actor(event.by))


@act.register
def _review(event: events.Review, stage: Stage) -> None:
    stage.world.review(stage.pulls[event.pr], by=stage.actor(event.by), state=event.state)


@act.register
def _dismiss(event: events.Dismiss, stage: Stage) -> None:
    reviewer = stage.world.account(event.reviewer)
    reviews = [review for review in stage.pulls[event.pr].reviews if review.author is reviewer]
    if not reviews:
        raise Impossible(f"{quote(event.reviewer)} has not reviewed {quote(event.pr)}")
    stage.world.dismiss(reviews[-1], by=stage.actor(event.by))


@act.register
def _comment(event: events.Comment, stage: Stage) -> None:
    comment = stage.world.comment(stage.pulls[event.pr], event.text, by=stage.actor(event.by))
    if event.as_:
        stage.comments[event.as_] = comment


@act.register
def _edit_comment(event: events.EditComment, stage: Stage) -> None:
    stage.world.edit_comment(_comment_meant(event, stage), event.text, by=stage.actor(event.by))


@act.register
def _delete_comment(event: events.DeleteComment, stage: Stage) -> None:
    stage.world.delete_comment(_comment_meant(event, stage), by=stage.actor(event.by))


def _comment_meant(event: events.EditComment | events.DeleteComment, stage: Stage) -> Comment:
    if event.pr:
        found = [each for each in stage.pulls[event.pr].comments if each.author is stage.app.bot]
    else:
        comment = stage.comments[event.comment]
        found = [comment] if comment in comment.pull.comments else []
    if not found:
        raise Impossible("that comment was deleted, or never made")
    return found[0]


@act.register
def _attest(event: events.Attest, stage: Stage) -> None:
    statement = Statement(
        schema=SCHEMA,
        change=event.change,
        proof=event.proof,
        contract_revision=event.contract_revision,
        commits={step: stage.sha(label) for step, label in event.commits.items()},
        environment=event.environment or None,
    )
    repo, sha = stage.commit(event.at) if event.at else _last_changed(stage, event.change)
    _post_check_run(stage, repo, sha, CHECK_NAME, event.by, event.result, write_statement(statement))


def _last_changed(stage: Stage, change: str) -> tuple[Repo, str]:
    """The first commit of `git log -- <the manifest>`."""
    repo = stage.repo(stage.plans_name)
    sha = stage.revision(repo, repo.default_branch)
    paths = [join(stage.plans_folder, "changes", change + suffix) for suffix in (".yml", ".yaml")]

    def manifests(commit: str) -> list[bytes | None]:
        return [repo.git.read(commit, path) for path in paths]

    current = manifests(sha)
    if not any(current):
        raise Impossible(f"{quote(repo.name)} has no manifest {quote(paths[0])}")
    while same := [it for it in map(str, repo.git.commit(sha).parent_ids) if manifests(it) == current]:
        sha = same[0]
    return repo, sha


@act.register
def _deploy(event: events.Deploy, stage: Stage) -> None:
    repo, sha = stage.commit(event.at)
    stage.world.deploy(repo, sha, environment=event.environment, result=event.result, by=event.by)


@act.register
def _access(event: events.Access, stage: Stage) -> None:
    world, user = stage.world, stage.world.account(event.who)
    if event.level:
        world.set_access(stage.owner, user, event.level)
    if event.teams is not None:
        wanted = [world.team(stage.owner, slug) for slug in event.teams]
        for team in stage.owner.teams.values():
            if team in wanted and user not in team.members:
                world.join_team(team, user)
            elif team not in wanted and user in team.members:
                world.leave_team(team, user)


@act.register
def _delete_user(event: events.DeleteUser, stage: Stage) -> None:
    stage.world.delete_user(event.who)


@act.register
def _repository(event: events.Repository, stage: Stage) -> None:
    world, repo = stage.world, stage.repo(event.repo)
    if event.rename:
        world.rename_repo(repo, event.rename)
        stage.remember(repo)
    if event.transfer:
        world.transfer_repo(repo, world.find_account(event.transfer) or world.add_org(event.transfer))
    if event.public is not None:
        world.set_private(repo, not event.public)
    if event.archived is not None:
        world.archive_repo(repo, event.archived)
    if event.installed is not None:
        stage.set_installed(repo, event.installed)
    if event.requires or event.merge_queue:
        world.require_checks(repo, *(event.requires or [APP_SLUG]), queue=event.merge_queue)
    if event.deleted:
        world.delete_repo(repo)


@act.register
def _installation(event: events.Installation, stage: Stage) -> None:
    change = stage.world.suspend if event.action == "suspend" else stage.world.unsuspend
    change(stage.installation)


@act.register
def _clock(event: events.Clock, stage: Stage) -> None:
    stage.clock.advance(event.advance)
    stage.world.mark_stale_runs()
    for repo in stage.world.repos.values():
        stage.world.advance_queues(repo)
