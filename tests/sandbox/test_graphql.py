"""The sandbox's GraphQL API keeps GitHub's bounds, errors and quirks."""

import subprocess

import pytest
from graphql import GraphQLObjectType, get_named_type, is_abstract_type, is_leaf_type, is_required_argument

from bot.sandbox.caller import Caller
from bot.sandbox.clock import ManualClock
from bot.sandbox.git import File
from bot.sandbox.graphql import execute
from bot.sandbox.graphql.schema import executable_schema
from bot.sandbox.ids import node_id
from bot.sandbox.limits import Budget
from bot.sandbox.world import World

READS = (
    "contents",
    "pull_requests",
    "checks",
    "statuses",
    "actions",
    "deployments",
    "members",
    "merge_queues",
)


class Hub:
    """acme/api with one pull request, read by an App's installation."""

    def __init__(self, root):
        self.clock, self.budget = ManualClock(), Budget("graphql", 5000, 3600)
        self.world = world = World(self.clock, root)
        world.add_org("acme")
        world.add_user("alice", "acme", teams=["leads"])
        world.add_user("bob", "acme")
        self.repo = world.create_repo("acme/api")
        self.base = world.commit(self.repo, by="alice", write={"README.md": "hello\n", "src/a.py": "a\n"})
        self.head = world.commit(self.repo, "work", by="alice", write={"src/a.py": "b\n"})
        self.pull = world.open_pull(self.repo, "work", by="alice")
        app = world.add_app("gate", permissions=dict.fromkeys(READS, "read"))
        installation = world.install(app, "acme")
        self.caller = Caller("installation", app.bot, app, installation, dict(app.permissions))

    def ask(self, query, **variables):
        return execute(self.world, self.caller, {"query": query, "variables": variables}, self.budget)

    def in_repo(self, selection):
        return self.ask(f'{{ repository(owner: "acme", name: "api") {{ {selection} }} }}')

    def repo_data(self, selection):
        reply = self.in_repo(selection)
        assert "errors" not in reply
        return reply["data"]["repository"]

    def pull_data(self, selection):
        return self.repo_data(f"pullRequest(number: 1) {{ {selection} }}")["pullRequest"]

    def object_data(self, expression, selection="oid"):
        return self.repo_data(f'object(expression: "{expression}") {{ {selection} }}')["object"]


@pytest.fixture
def hub(tmp_path):
    return Hub(tmp_path)


def kinds(reply):
    return [(error.get("type"), error.get("path")) for error in reply.get("errors", ())]


def test_every_field_of_the_schema_resolves(hub):
    world, repo, pull = hub.world, hub.repo, hub.pull
    world.push(repo, "next", hub.base, by="alice")
    world.edit_pull(pull, by="alice", into="next")
    world.edit_pull(pull, by="alice", into="main")
    head = world.commit(
        repo, "work", by="alice", start="main", write={"b": "1", "lib": File(hub.base, 0o160000)}
    )
    world.check(repo, head, "unit")
    world.set_status(repo, head, "lint")
    world.deploy(repo, head)
    world.review(pull, by="bob")
    world.comment(pull, "hello", by="gate")
    world.require_checks(repo, "unit", queue=True)
    world.enqueue(pull, by="bob")
    schema, reached = executable_schema(), set()
    arguments = {
        "repository": 'owner: "acme", name: "api"',
        "organization": 'login: "acme"',
        "repositoryOwner": 'login: "acme"',
        "user": 'login: "bob"',
        "node": f'id: "{node_id(pull)}"',
        "nodes": f'ids: ["{node_id(repo)}"]',
        "team": 'slug: "leads"',
        "ref": 'qualifiedName: "main"',
        "object": 'expression: "work"',
        "pullRequest": "number: 1",
        "compare": 'headRef: "work"',
        "file": 'path: "b"',
        "context": 'name: "LINT"',
    }

    def call(name, field):
        if "first" in field.args:
            return f"{name}(first: 10)"
        assert name in arguments or not any(map(is_required_argument, field.args.values()))
        return f"{name}({arguments[name]})" if field.args and name in arguments else name

    # Breadth first: each type is asked for all its fields, by the first path that leads to a value of it.
    paths = [("Query", "{ %s }")]
    for type_name, path in paths:
        for name, field in schema.type_map[type_name].fields.items():
            kind = get_named_type(field.type)
            inner = "" if is_leaf_type(kind) else " { found: __typename }"
            reply = hub.ask(path % (call(name, field) + inner))
            assert "errors" not in reply, (type_name, name)
            for each in schema.get_possible_types(kind) if is_abstract_type(kind) else [kind]:
                if f"'found': '{each.name}'" in repr(reply) and each.name not in reached:
                    reached.add(each.name)
                    paths.append((each.name, path % f"{call(name, field)} {{ ... on {each.name} {{ %s }} }}"))

    objects = {name for name, kind in schema.type_map.items() if isinstance(kind, GraphQLObjectType)}
    assert {name for name in objects - reached if not name.startswith("__")} == {
        *("Query", "Mutation", "EnqueuePullRequestPayload", "DequeuePullRequestPayload"),
        "AutomaticBaseChangeSucceededEvent",  # the sandbox never retargets a pull request by itself
    }


@pytest.mark.parametrize(
    ("selection", "kind"),
    [
        ("reviews { nodes { state } }", "MISSING_PAGINATION_BOUNDARIES"),
        (
            "reviews { ... on PullRequestReviewConnection { nodes { state } } }",
            "MISSING_PAGINATION_BOUNDARIES",
        ),
        ("reviews(first: 101) { totalCount }", "EXCESSIVE_PAGINATION"),
        ("reviews(last: 101) { totalCount }", "EXCESSIVE_PAGINATION"),
        ("reviews(first: -1) { totalCount }", "INVALID_PAGINATION"),
        ("reviews(first: 1, last: 1) { totalCount }", "INVALID_PAGINATION"),
        ('reviews(first: 1, after: "nonsense") { totalCount }', "INVALID_CURSOR_ARGUMENTS"),
    ],
)
def test_a_page_out_of_bounds_is_an_error_beside_the_rest(hub, selection, kind):
    reply = hub.in_repo(f"pullRequest(number: 1) {{ number comments {{ totalCount }} {selection} }}")
    assert kinds(reply) == [(kind, ["repository", "pullRequest", "reviews"])]
    assert reply["data"]["repository"]["pullRequest"] == {
        "number": 1,
        "comments": {"totalCount": 0},
        "reviews": None,
    }


@pytest.mark.parametrize(
    ("size", "cursor", "more", "edge"),
    [("first", "after", "hasNextPage", "endCursor"), ("last", "before", "hasPreviousPage", "startCursor")],
)
def test_cursors_visit_each_item_once_even_as_earlier_ones_go(hub, size, cursor, more, edge):
    comments = {str(n): hub.world.comment(hub.pull, str(n), by="bob") for n in range(230)}
    pages, place = [], "null"
    while place:
        selection = (
            f"comments({size}: 100, {cursor}: {place}) {{ nodes {{ body }} pageInfo {{ {more} {edge} }} }}"
        )
        page = hub.pull_data(selection)["comments"]
        pages.append([node["body"] for node in page["nodes"]])
        hub.world.delete_comment(comments[pages[-1][0]], by="bob")
        place = page["pageInfo"][more] and f'"{page["pageInfo"][edge]}"'
    assert [len(page) for page in pages] == [100, 100, 30]
    assert [body for page in (pages if size == "first" else pages[::-1]) for body in page] == list(comments)


def test_pull_requests_are_filtered_and_ordered(hub):
    for branch in ("two", "three"):
        hub.world.commit(hub.repo, branch, by="bob", write={branch: "x"})
        hub.world.open_pull(hub.repo, branch, by="bob")
    hub.clock.advance(5)
    hub.world.merge(hub.repo.pulls[2], by="bob")

    def numbers(arguments):
        found = hub.repo_data(f"pullRequests(first: 9, {arguments}) {{ nodes {{ number }} }}")
        return [node["number"] for node in found["pullRequests"]["nodes"]]

    assert numbers("orderBy: {field: UPDATED_AT, direction: DESC}") == [2, 3, 1]
    assert numbers("states: [OPEN]") == [1, 3]
    assert numbers("states: [CLOSED]") == numbers('baseRefName: "other"') == []


def test_points_follow_the_declared_shape(hub):
    query = """query ($n: Int, $runs: Boolean!) { rateLimit { cost nodeCount remaining }
        repository(owner: "acme", name: "api") { pullRequests(first: $n) { nodes { commits(last: 50) { nodes {
            commit { ...Suites @include(if: $runs) } } } } } } }
        fragment Suites on Commit { checkSuites(first: 60) { totalCount } }"""
    # 1 + 100 + 5,000 fetches, and 100 + 5,000 + 300,000 nodes.
    assert hub.ask(query, n=100, runs=True)["data"]["rateLimit"] == {
        "cost": 51,
        "nodeCount": 305_100,
        "remaining": 4949,
    }
    assert hub.ask(query, n=2, runs=False)["data"]["rateLimit"] == {
        "cost": 1,
        "nodeCount": 102,
        "remaining": 4948,
    }
    assert hub.ask(query.replace("60", "100"), n=100, runs=True) == {
        "errors": [
            {
                "type": "MAX_NODE_LIMIT_EXCEEDED",
                "message": "This query requests up to 505,100 possible nodes "
                "which exceeds the maximum limit of 500,000.",
            }
        ]
    }
    hub.budget.used = hub.budget.limit
    assert kinds(hub.ask(query, n=1, runs=False)) == [("RATE_LIMITED", None)]


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"query": "{"},
        {"query": "{ nothing }"},
        {"query": "{ viewer { login } }", "variables": [1]},
        {"query": "query A { viewer { login } } query B { viewer { login } }"},
        {"query": "subscription { viewer { login } }"},
        {"query": "{ viewer " * 5000 + "}" * 5000},
        {"query": '{ repository(owner: "acme", name: "api") { object(oid: "abc1234") { oid } } }'},
        {"query": "query ($login: String!) { user(login: $login) { login } }"},
    ],
    ids=lambda body: str(body)[:40],
)
def test_an_invalid_request_has_no_data_and_costs_nothing(hub, body):
    assert list(execute(hub.world, hub.caller, body, hub.budget)) == ["errors"]
    assert hub.budget.used == 0


@pytest.mark.parametrize(
    ("permission", "selection", "field"),
    [
        ("contents", "defaultBranchRef { name }", "defaultBranchRef"),
        ("pull_requests", "pullRequest(number: 1) { number }", "pullRequest"),
        ("checks", "%s { checkSuites { totalCount } } }", "checkSuites"),
        ("statuses", "%s { status { state } } }", "status"),
        ("actions", "%s { checkSuites(first: 1) { nodes { workflowRun { event } } } } }", "workflowRun"),
        ("deployments", "%s { deployments { totalCount } } }", "deployments"),
        ("members", 'owner { ... on Organization { team(slug: "leads") { slug } } }', "team"),
    ],
)
def test_a_missing_permission_withholds_only_its_field(hub, permission, selection, field):
    hub.world.check(hub.repo, hub.head, "unit")
    selection = "name " + selection.replace("%s", 'object(expression: "work") { ... on Commit')
    assert kinds(hub.in_repo(selection)) == []
    del hub.caller.permissions[permission]
    reply = hub.in_repo(selection)
    assert [(kind, path[-1]) for kind, path in kinds(reply)] == [("FORBIDDEN", field)]
    assert reply["data"]["repository"]["name"] == "api"


def test_a_private_repository_outside_the_installation_does_not_exist(hub):
    hub.world.select_repos(hub.caller.installation, [])
    assert kinds(hub.in_repo("name")) == [("NOT_FOUND", ["repository"])]
    ids = [node_id(hub.world.account("bob")), node_id(hub.pull), "junk"]
    reply = hub.ask("query ($ids: [ID!]!) { nodes(ids: $ids) { __typename } }", ids=ids)
    assert reply["data"] == {"nodes": [{"__typename": "User"}, None, None]}
    assert kinds(reply) == [("NOT_FOUND", ["nodes", 1]), ("NOT_FOUND", ["nodes", 2])]
    hub.world.set_private(hub.repo, False)
    assert hub.repo_data("visibility") == {"visibility": "PUBLIC"}


def test_a_renamed_repository_answers_to_its_old_name(hub):
    hub.world.rename_repo(hub.repo, "core")
    assert hub.repo_data("nameWithOwner") == {"nameWithOwner": "acme/core"}
    strict = hub.ask('{ repository(owner: "acme", name: "api", followRenames: false) { name } }')
    assert kinds(strict) == [("NOT_FOUND", ["repository"])]


def test_bots_lose_their_suffix_and_deleted_users_are_null(hub):
    own = hub.world.comment(hub.pull, "mine", by="gate")
    hub.world.comment(hub.pull, "gone", by="bob")
    hub.world.delete_user("bob")
    found = hub.pull_data(
        "comments(first: 2) { nodes { databaseId viewerDidAuthor author { __typename login } } }"
    )
    first, second = found["comments"]["nodes"]
    assert first == {
        "databaseId": own.id,
        "viewerDidAuthor": True,
        "author": {"__typename": "Bot", "login": "gate"},
    }
    assert own.id > 2**32
    assert (second["author"], second["viewerDidAuthor"]) == (None, False)


def test_teams_include_child_teams_and_not_invitations(hub):
    world = hub.world
    leads = world.team("acme", "leads")
    world.join_team(world.team("acme", "juniors", leads), "bob")
    world.join_team(leads, world.add_user("carol", "acme"), "pending")

    def members(arguments):
        reply = hub.ask(
            f"""{{ organization(login: "acme") {{ team(slug: "leads") {{
                members(first: 9, {arguments}) {{ nodes {{ login }} }} }} }} }}"""
        )
        return [node["login"] for node in reply["data"]["organization"]["team"]["members"]["nodes"]]

    assert members("") == ["alice", "bob"]
    assert members("membership: IMMEDIATE") == members('query: "LI"') == ["alice"]
    assert members("membership: CHILD_TEAM") == ["bob"]


def test_only_writers_and_apps_see_collaborators(hub):
    hub.world.set_access("acme", "bob", "read")
    selection = 'collaborators(first: 1, login: "BOB") { edges { permission node { login } } }'
    assert hub.repo_data(selection)["collaborators"]["edges"] == [
        {"permission": "READ", "node": {"login": "bob"}}
    ]
    hub.caller = Caller("user", hub.world.account("bob"))
    assert kinds(hub.in_repo(selection)) == [("FORBIDDEN", ["repository", "collaborators"])]


def test_a_pull_request_lists_250_commits_and_a_comparison_all(hub):
    shas = [hub.head]
    for number in range(251):
        shas.append(hub.world.commit(hub.repo, by="alice", start=shas[-1], message=str(number), push=False))
    hub.world.push(hub.repo, "work", shas[-1], by="alice")
    hub.world.commit(hub.repo, by="bob", write={"other": "x"})
    found = hub.pull_data("""commits(last: 1) { totalCount nodes { commit { oid } } }
        baseRef { compare(headRef: "refs/pull/1/head") {
            status aheadBy behindBy commits(last: 1) { nodes { oid } } } }""")
    assert found["commits"] == {"totalCount": 252, "nodes": [{"commit": {"oid": shas[249]}}]}
    assert found["baseRef"]["compare"] == {
        "status": "DIVERGED",
        "aheadBy": 252,
        "behindBy": 1,
        "commits": {"nodes": [{"oid": shas[-1]}]},
    }


def test_blob_text_is_cut_short_or_null(hub):
    hub.world.commit(hub.repo, by="bob", write={"big": "x" * 512_001, "binary": b"\0\1"})
    selection = "... on Blob { byteSize isBinary isTruncated text }"
    big = {"byteSize": 512_001, "isBinary": False, "isTruncated": True, "text": "x" * 512_000}
    assert hub.object_data("main:big", selection) == big
    binary = {"byteSize": 2, "isBinary": True, "isTruncated": False, "text": None}
    assert hub.object_data("HEAD:binary", selection) == binary


def test_a_missing_file_is_null_by_expression_and_an_error_by_path(hub):
    assert hub.object_data("main:nothing") is None
    reply = hub.in_repo('object(expression: "main") { ... on Commit { file(path: "nothing") { oid } } }')
    assert kinds(reply) == [("NOT_FOUND", ["repository", "object", "file"])]


def test_a_short_id_can_be_shadowed_or_ambiguous(hub):
    assert hub.object_data(hub.base[:7]) == {"oid": hub.base}
    hub.world.push(hub.repo, hub.base[:7], hub.head, by="bob")
    assert hub.object_data(hub.base[:7]) == {"oid": hub.head}
    # The ids of these two blobs both begin with 6bb2f.
    hub.world.commit(hub.repo, by="bob", write={"one": "195\n", "other": "389\n"})
    assert hub.object_data("6bb2f") is None
    assert hub.object_data("6bb2f9") == hub.object_data("main:one") is not None


def test_history_of_a_path_agrees_with_git(hub):
    world, repo = hub.world, hub.repo
    for branch, change in [
        ("side", {"write": {"src/b.py": "1"}}),
        ("main", {"write": {"README.md": "2"}}),
        ("main", {"merge": "work"}),
        ("main", {"merge": "side"}),
        ("main", {"delete": ["src/a.py"]}),
    ]:
        hub.clock.advance(1)
        world.commit(repo, branch, by="bob", **change)
    for path in ("src", "src/a.py", "src/b.py", "README.md", "nothing"):
        found = hub.object_data(
            "main", f'... on Commit {{ history(first: 99, path: "{path}") {{ nodes {{ oid }} }} }}'
        )
        command = ["git", "--git-dir", repo.git.path, "rev-list", "--date-order", "main", "--", path]
        assert [node["oid"] for node in found["history"]["nodes"]] == subprocess.check_output(
            command, text=True
        ).split()


def test_latest_runs_are_per_suite_and_only_jobs_have_steps(hub):
    suite = hub.world.check(hub.repo, hub.head, "unit", result="failure")
    hub.world.rerun(suite)
    hub.world.create_check_run(hub.repo, hub.head, "posted")
    hub.world.check(hub.repo, hub.head, "unit", result="cancelled")

    def runs(kind):
        selection = f"""checkRuns(first: 9, filterBy: {{checkType: {kind}}}) {{
            nodes {{ conclusion steps {{ totalCount }} }} }}"""
        found = hub.object_data(
            "work", f"... on Commit {{ checkSuites(first: 9) {{ nodes {{ {selection} }} }} }}"
        )
        return [
            [(run["conclusion"], run["steps"]["totalCount"] > 0) for run in suite["checkRuns"]["nodes"]]
            for suite in found["checkSuites"]["nodes"]
        ]

    assert runs("LATEST") == [[("SUCCESS", True), ("SUCCESS", False)], [("CANCELLED", True)]]
    assert runs("ALL")[0] == [("FAILURE", True), ("SUCCESS", True), ("SUCCESS", False)]


def test_enqueueing_takes_write_access_and_the_expected_head(hub):
    hub.world.require_checks(hub.repo, "unit", queue=True)
    hub.world.check(hub.repo, hub.head, "unit")
    enqueue = """mutation ($id: ID!, $head: GitObjectID) {
        enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) {
            mergeQueueEntry { position state } } }"""
    dequeue = "mutation ($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }"
    node = node_id(hub.pull)
    assert kinds(hub.ask(enqueue, id=node, head=hub.head)) == [("FORBIDDEN", ["enqueuePullRequest"])]
    hub.caller.permissions["contents"] = "write"
    assert kinds(hub.ask(enqueue, id=node, head=hub.base)) == [("UNPROCESSABLE", ["enqueuePullRequest"])]
    entry = hub.ask(enqueue, id=node, head=hub.head)["data"]["enqueuePullRequest"]["mergeQueueEntry"]
    assert entry == {"position": 1, "state": "AWAITING_CHECKS"}
    assert kinds(hub.ask(dequeue, id=node)) == []
    assert hub.pull_data("isInMergeQueue isMergeQueueEnabled") == {
        "isInMergeQueue": False,
        "isMergeQueueEnabled": True,
    }
    assert kinds(hub.ask(dequeue, id=node)) == [("UNPROCESSABLE", ["dequeuePullRequest"])]
