"""Every GraphQL selection that is read. `session` joins those that are asked together into one query."""

from typing import Literal

from msgspec import Struct

VARIABLES = {
    "owner": "String!",
    "repo": "String!",
    "number": "Int!",
    "head": "String!",
    "ref": "String!",
    "oid": "GitObjectID!",
    "expression": "String!",
    "path": "String",
    "id": "ID!",
    "login": "String!",
    "environments": "[String!]",
    "size": "Int!",
    "cursor": "String",
}

_REVIEW_STATES = "states: [APPROVED, CHANGES_REQUESTED, DISMISSED]"

FRAGMENTS = {
    "Who": "on Actor { __typename login }",
    "More": "on PageInfo { hasNextPage endCursor }",
    "Repo": "on Repository { databaseId name owner { login } url isPrivate isArchived defaultBranchRef { name } }",
    "Listed": "on PullRequest { number state updatedAt headRefOid baseRefName comments { totalCount } }",
    "Moves": """on PullRequest {
        moves: timelineItems(itemTypes: [
            BASE_REF_CHANGED_EVENT, AUTOMATIC_BASE_CHANGE_SUCCEEDED_EVENT, HEAD_REF_FORCE_PUSHED_EVENT
        ]) { filteredCount } }""",
    "Ahead": """on Comparison {
        aheadBy behindBy baseTarget { oid } headTarget { oid } commits(last: 100) { nodes { oid message } } }""",
    "Comments": """on IssueCommentConnection {
        totalCount pageInfo { hasPreviousPage startCursor }
        nodes { fullDatabaseId url body createdAt lastEditedAt viewerDidAuthor author { ...Who } } }""",
    "Reviews": """on PullRequestReviewConnection {
        pageInfo { ...More }
        nodes { fullDatabaseId url state submittedAt authorCanPushToRepository author { ...Who } commit { oid } } }""",
    "Runs": """on CheckRunConnection {
        pageInfo { ...More } nodes { id databaseId name status conclusion startedAt completedAt url } }""",
    "Suites": """on CheckSuiteConnection {
        pageInfo { ...More }
        nodes {
            id databaseId status conclusion createdAt updatedAt app { slug }
            workflowRun { url workflow { databaseId name } }
            checkRuns(first: 100, filterBy: {checkType: ALL}) { ...Runs } } }""",
    "Checks": """on Commit {
        oid status { contexts { context state description targetUrl createdAt creator { ...Who } } }
        checkSuites(first: 30) { ...Suites } }""",
    "Receipts": "on CheckRunConnection { pageInfo { ...More } nodes { databaseId conclusion completedAt url text } }",
    "Verdict": 'on Commit { status { context(name: "headbound") { state } } }',
    "Entries": "on Tree { entries { name oid type } }",
    "Claim": """on PullRequest {
        ...Listed url createdAt author { ...Who } isCrossRepository headRefName baseRefOid
        mergedAt mergedBy { ...Who } mergeCommit { oid } }""",
}

_RECEIPT_RUNS = 'filterBy: {checkType: ALL, checkName: "headbound receipt"}'


class Query(Struct, frozen=True):
    text: str
    # once: it cannot change, or is needed once. again: the next evaluation will want it, so it is fetched ahead.
    # swept: that too, and the sweep compares its answer, in case a webhook was lost.
    life: Literal["once", "again", "swept"]
    weight: int = 1  # towards the size of one request; GitHub gives up on a query after ten seconds


def _in_repo(text: str) -> str:
    return f"repository(owner: $owner, name: $repo) {{ {text} }}"


def _in_pull(text: str) -> str:
    return _in_repo(f"it: pullRequest(number: $number) {{ {text} }}")


def _in_object(kind: str, text: str) -> str:
    return _in_repo(f"it: object(oid: $oid) {{ ... on {kind} {{ {text} }} }}")


QUERIES = {
    "repo": Query(_in_repo("...Repo"), "swept"),
    "default_tip": Query(_in_repo("...Repo it: defaultBranchRef { target { oid } }"), "again"),
    "tip": Query(_in_repo("it: ref(qualifiedName: $ref) { target { oid } }"), "swept"),
    "pull": Query(
        _in_repo(f"""...Repo it: pullRequest(number: $number) {{
            ...Claim ...Moves id title body isDraft changedFiles headRepository {{ name owner {{ login }} }}
            baseRef {{ target {{ oid }} compare(headRef: $head) {{ ...Ahead }} }}
            said: comments(last: 100) {{ ...Comments }}
            reviews(first: 100, {_REVIEW_STATES}) {{ ...Reviews }}
            retargets: timelineItems(
                last: 1, itemTypes: [BASE_REF_CHANGED_EVENT, AUTOMATIC_BASE_CHANGE_SUCCEEDED_EVENT]
            ) {{ nodes {{
                ... on BaseRefChangedEvent {{ createdAt }}
                ... on AutomaticBaseChangeSucceededEvent {{ createdAt }} }} }}
            forced: timelineItems(last: 1, itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT]) {{
                nodes {{ ... on HeadRefForcePushedEvent {{ createdAt }} }} }}
            commits(last: 1) {{ nodes {{ commit {{ ...Checks tree {{ entries {{ name }} }} }} }} }} }}"""),
        "again",
        10,
    ),
    "reviews": Query(
        _in_pull(f"it: reviews(first: 100, after: $cursor, {_REVIEW_STATES}) {{ ...Reviews }}"), "again", 3
    ),
    "comments": Query(_in_pull("it: comments(last: 100, before: $cursor) { ...Comments }"), "once", 5),
    "reaction": Query(
        _in_pull("""it: comments(last: 100, before: $cursor) {
            pageInfo { hasPreviousPage startCursor }
            nodes { fullDatabaseId reactionGroups { viewerHasReacted } } }"""),
        "once",
        5,
    ),
    "ahead_of_default": Query(
        _in_repo("it: defaultBranchRef { target { oid } compare(headRef: $head) { ...Ahead } }"), "again", 3
    ),
    "open_claim": Query(
        _in_pull("""...Claim baseRef { target { oid } compare(headRef: $head) { ...Ahead } }
            said: comments(last: 100) { ...Comments }"""),
        "once",
        3,
    ),
    "merged_claim": Query(
        _in_pull("""...Claim said: comments(last: 100) { ...Comments }
            landed: mergeCommit { message ...Verdict }
            own: commits(last: 100) { totalCount nodes { commit { oid message } } }
            last: commits(last: 1) { nodes { commit { ...Verdict } } }"""),
        "once",
        3,
    ),
    "recent_pulls": Query(
        _in_repo("""open: pullRequests(states: [OPEN]) { totalCount }
            recent: pullRequests(first: 30, orderBy: {field: UPDATED_AT, direction: DESC}) {
                pageInfo { ...More } nodes { ...Listed } }"""),
        "again",
        2,
    ),
    "older_pulls": Query(
        _in_repo("""it: pullRequests(first: 100, after: $cursor, orderBy: {field: UPDATED_AT, direction: DESC}) {
            pageInfo { ...More } nodes { ...Listed } }"""),
        "once",
        5,
    ),
    "open_pulls": Query(
        _in_repo("""it: pullRequests(
            first: 100, after: $cursor, states: [OPEN], orderBy: {field: CREATED_AT, direction: ASC}
        ) { pageInfo { ...More } nodes { ...Listed } }"""),
        "once",
        5,
    ),
    "merged_pulls": Query(
        _in_repo("""it: pullRequests(
            first: 100, after: $cursor, states: [MERGED], orderBy: {field: UPDATED_AT, direction: DESC}
        ) { pageInfo { ...More } nodes { ...Listed } }"""),
        "once",
        5,
    ),
    "closed_pulls": Query(
        _in_repo("""it: pullRequests(first: 100, states: [CLOSED], orderBy: {field: UPDATED_AT, direction: DESC}) {
            nodes { number commits(last: 1) { nodes { commit { ...Verdict } } } } }"""),
        "once",
        20,
    ),
    "checks": Query(_in_object("Commit", "...Checks"), "swept", 5),
    "suites": Query(
        _in_object("Commit", "it: checkSuites(first: 30, after: $cursor) { ...Suites }"), "again", 5
    ),
    "runs": Query(
        """node(id: $id) { ... on CheckSuite {
            it: checkRuns(first: 100, after: $cursor, filterBy: {checkType: ALL}) { ...Runs } } }""",
        "again",
        3,
    ),
    # Asked run by run: nested in the suites, it would cost a point for every hundred possible runs.
    "steps": Query("node(id: $id) { ... on CheckRun { it: steps { totalCount } } }", "once"),
    "receipts": Query(
        _in_object(
            "Commit",
            f"""it: checkSuites(first: 20, after: $cursor) {{
                pageInfo {{ ...More }}
                nodes {{ id app {{ slug }} checkRuns(first: 100, {_RECEIPT_RUNS}) {{ ...Receipts }} }} }}""",
        ),
        "swept",
        2,
    ),
    "more_receipts": Query(
        f"""node(id: $id) {{ ... on CheckSuite {{
            it: checkRuns(first: 100, after: $cursor, {_RECEIPT_RUNS}) {{ ...Receipts }} }} }}""",
        "swept",
        2,
    ),
    "history": Query(
        _in_object(
            "Commit",
            """it: history(first: 100, after: $cursor, path: $path) {
                pageInfo { ...More } nodes { oid committedDate messageHeadline } }""",
        ),
        "once",
        3,
    ),
    "lineage": Query(_in_object("Commit", "it: history(first: 100) { nodes { oid message } }"), "once", 3),
    "commit": Query(_in_repo("it: object(expression: $expression) { __typename oid }"), "swept"),
    "object": Query(_in_repo("it: object(expression: $expression) { __typename oid }"), "once"),
    "tree": Query(_in_repo("it: object(expression: $expression) { ...Entries }"), "once", 2),
    "blob": Query(_in_object("Blob", "byteSize isBinary isTruncated text"), "once"),
    "environments": Query(
        _in_repo("it: environments(first: 100, after: $cursor) { pageInfo { ...More } nodes { name } }"),
        "swept",
    ),
    "deployments": Query(
        _in_repo("""it: deployments(
            first: 20, after: $cursor, environments: $environments, orderBy: {field: CREATED_AT, direction: DESC}
        ) { pageInfo { ...More } nodes {
            databaseId commitOid environment createdAt creator { ...Who }
            latestStatus { state createdAt logUrl creator { ...Who } }
            statuses(first: 100) { nodes { state createdAt logUrl creator { ...Who } } } } }"""),
        "swept",
        2,
    ),
    "team": Query(
        """organization(login: $owner) { it: team(slug: $login) {
            it: members(first: 100, after: $cursor, membership: ALL) { pageInfo { ...More } nodes { login } } } }""",
        "swept",
    ),
    "access": Query(
        _in_repo("it: collaborators(first: 1, login: $login) { edges { permission node { login } } }"),
        "swept",
    ),
    "queue": Query(
        _in_repo("""it: mergeQueue(branch: $ref) { it: entries(first: 100, after: $cursor) {
            pageInfo { ...More } nodes { position headCommit { oid } pullRequest { number } } } }"""),
        "again",
        2,
    ),
    "merging": Query(
        _in_repo("""squashMergeAllowed mergeCommitAllowed rebaseMergeAllowed
            pullRequest(number: $number) { id state headRefOid isMergeQueueEnabled isInMergeQueue }"""),
        "once",
    ),
    "pulses": Query(
        _in_repo(f"""
            merged: pullRequests(first: 30, states: [MERGED], orderBy: {{field: UPDATED_AT, direction: DESC}}) {{
                nodes {{ number mergedAt }} }}
            open: pullRequests(
                first: $size, after: $cursor, states: [OPEN], orderBy: {{field: CREATED_AT, direction: ASC}}
            ) {{ pageInfo {{ ...More }} nodes {{
                ...Moves number isDraft body headRefOid baseRefName baseRef {{ target {{ oid }} }}
                mergeQueueEntry {{ headCommit {{ oid }} }}
                said: comments(last: 10) {{ nodes {{ fullDatabaseId viewerDidAuthor }} }}
                reviews(last: 100, {_REVIEW_STATES}) {{ nodes {{ fullDatabaseId state authorCanPushToRepository }} }}
                commits(last: 1) {{ nodes {{ commit {{
                    oid status {{ contexts {{ context state description createdAt }} }}
                    checkSuites(last: 30) {{ nodes {{ databaseId status conclusion updatedAt }} }} }} }} }} }} }}"""),
        "once",
        0,  # weighs as many as the pull requests that it asks for
    ),
}

ENQUEUE = """mutation ($id: ID!, $head: GitObjectID!) {
    enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId } }"""
DEQUEUE = "mutation ($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }"
