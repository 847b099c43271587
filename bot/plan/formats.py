"""Every key of the three file formats. The readers and the JSON Schemas both come from here.

`python -m bot.plan.formats config/schemas` writes the schemas.
"""

from bot.plan.document import Node, Problems, read_document
from bot.plan.shapes import Boolean, Choice, Key, ListOf, MapOf, Number, Record, Schema, without_repeats
from bot.plan.values import APP, BRANCH, COMMIT, LABEL, LOGIN, NAME, OWNER, PATH, PATTERN, PROSE, REPO

VERSION = 1
MAX_STEPS = 200

_VERSION = Key(Number(1, VERSION), "The format's version.")
_PATTERNS = ListOf(PATTERN)
_SOME_PATTERNS = ListOf(PATTERN, "list at least one path")
_NEED = {
    "name": Key(LABEL, "The name of a check run, a commit status or a receipt.", required=True),
    "allow": Key(ListOf(Choice(("skipped", "neutral"))), "Conclusions that pass, besides success."),
}
_WITH = Key(
    ListOf(NAME, "name the other steps of the seam, or remove the key for a plain proof"),
    "Makes it a seam proof: only a receipt that also names these steps meets it.",
)
_PROOFS = ListOf(Record(_NEED | {"with": _WITH}, short="name"))

# A step's value replaces its repository's, which replaces the policy's.
_POLICY_SETTINGS = {
    "forbidden": Key(_PATTERNS, "Paths that must not change, even where they are owned."),
    "generated": Key(MapOf(PATTERN, LABEL), "Patterns, each with the check that regenerates those files."),
    "checks": Key(
        ListOf(
            Record(_NEED, short="name"),
            "name at least one check, or remove the key; by default, every trusted workflow must pass",
        ),
        "The checks that must pass on the head. By default, every trusted workflow.",
    ),
    "approvals": Key(Number(0, 100), "How many approvals the head needs."),
    "freshness": Key(Choice(("strict", "paths", "loose")), "How far the head may be behind its target."),
}
SETTINGS = {
    "base": Key(COMMIT, "A commit that the head must contain."),
    "branch": Key(BRANCH, "The target branch. By default, the repository's default branch."),
    "owns": Key(_PATTERNS, "The areas and paths that may change."),
} | _POLICY_SETTINGS

_AFTER = Record(
    {
        "step": Key(NAME, "The step to wait for.", required=True),
        "state": Key(Choice(("merged", "deployed", "observed")), "The state that it must reach."),
    },
    short="step",
)
_STEP = Record(
    {
        "name": Key(NAME, "The step's name, as in the Step trailer.", required=True),
        "repo": Key(REPO, "By default, the repository whose name is the step's longest prefix."),
        "agent": Key(LOGIN, "The login that may open the step's pull request."),
        "role": Key(NAME, "A role in roles/ that the work must come from."),
        "accept": Key(ListOf(PROSE), "Commands that the agent runs itself."),
        "after": Key(ListOf(_AFTER), "Steps to wait for. By default the one before; [] means none."),
        "carried": Key(ListOf(LABEL), "Older contract revisions under which its merge still counts."),
        "proof": Key(_PROOFS, "Its proofs. By default, those of the change that report on its head."),
        "environment": Key(LABEL, "Where it deploys: production by default, none for a library."),
        "observe": Key(LABEL, "The receipt that makes it observed."),
        "cleanup": Key(Boolean(), "Waits for the other steps' deployments and for remove_after."),
    }
    | SETTINGS,
    short="name",
)
_REPOSITORY = Record(
    {"name": Key(REPO, "A repository of the plan's owner.", required=True)} | SETTINGS, short="name"
)
_CONTRACT = Record(
    {
        "repo": Key(REPO, "The repository of which contract_revision is a commit.", required=True),
        "paths": Key(_SOME_PATTERNS, "The contract's files there."),
        "copies": Key(
            MapOf(REPO, MapOf(PATH, PATH)), "Repository -> {path of the copy: path of the original}."
        ),
    }
)
_DECISION = Record(
    {
        "name": Key(LABEL, "What is being decided.", required=True),
        "owner": Key(OWNER, "The team or login whose approval is needed.", required=True),
        "paths": Key(_SOME_PATTERNS, "The paths that need that approval.", required=True),
        "repo": Key(REPO, "By default, every repository of the change."),
    }
)
_COMPATIBILITY = Record(
    {
        "accepted": Key(ListOf(PROSE), "Inputs that must be accepted side by side."),
        "emitted": Key(ListOf(PROSE), "Outputs that may be sent meanwhile."),
        "stored": Key(ListOf(PROSE), "Stored data that must stay readable."),
        "procedures": Key(ListOf(PROSE), "Jobs and runbooks that must keep working."),
        "rollback": Key(ListOf(PROSE), "What must hold for a step to be rolled back."),
    }
)
_FLAG = Record(
    {
        "name": Key(LABEL, "The flag's name.", required=True),
        "owner": Key(OWNER, "The team or login that removes it.", required=True),
        "remove_after": Key(LABEL, "When it goes. By default, the change's remove_after."),
    }
)
_RETRY = Record(
    {
        "transient": Key(Number(), "Re-runs after a timeout, a cancellation or a start-up failure."),
        "semantic": Key(Number(), "Re-runs after a failure."),
    }
)

MANIFEST = Record(
    {
        "schema": _VERSION,
        "change_id": Key(NAME, "The change's id, which is also the file's name.", required=True),
        "contract_revision": Key(
            LABEL, "The revision of the contract that all steps build on.", required=True
        ),
        "coordinator": Key(OWNER, "The team or login that answers for the change.", required=True),
        "repositories": Key(
            ListOf(_REPOSITORY, "list at least one", MAX_STEPS),
            "The repositories that change.",
            required=True,
        ),
        "sequence": Key(
            ListOf(_STEP, "list at least one step", MAX_STEPS), "The steps, in order.", required=True
        ),
        "remove_after": Key(LABEL, "The receipt that cleanup waits for."),
        "proof": Key(_PROOFS, "Proofs that must have passed before the last step ahead of cleanup."),
        "closed": Key(Boolean(), "Abandons the change."),
        "invariants": Key(ListOf(PROSE), "What must stay true, for agents and reviewers."),
        "areas": Key(MapOf(NAME, _SOME_PATTERNS), "Names for sets of paths, for use in owns."),
        "contract": Key(_CONTRACT, "Where the contract lives, and its copies."),
        "decisions": Key(ListOf(_DECISION, limit=200), "Paths that need a particular owner's approval."),
        "compatibility": Key(_COMPATIBILITY, "What must coexist until cleanup."),
        "flags": Key(ListOf(_FLAG), "Feature flags that cleanup removes."),
        "mode": Key(Choice(("parallel", "single_owner")), "single_owner: one agent for all steps."),
        "wave": Key(Number(1), "The most steps in progress at once."),
        "retry": Key(_RETRY, "The most re-runs of a check on one head."),
    }
)

_EVIDENCE = Record(
    {
        "apps": Key(ListOf(APP), "Apps' slugs. By default, github-actions."),
        "users": Key(ListOf(LOGIN), "Logins. By default, none."),
    }
)
_KEEP_DEFAULT = "name at least one, or remove the key for the default"

POLICY = Record(
    {
        "schema": _VERSION,
        "unplanned": Key(Choice(("allow", "block")), "block: every pull request needs a pin."),
        "evidence_from": Key(_EVIDENCE, "Whose checks and statuses count."),
        "exempt": Key(ListOf(LOGIN), "Authors who never need a pin. By default, Dependabot and Renovate."),
        "protected": Key(_PATTERNS, "Paths that no step may change, besides the built-in ones."),
        "planners": Key(ListOf(OWNER, _KEEP_DEFAULT), "Who approves new manifests, the policy and roles."),
        "receipts_from": Key(ListOf(REPO, _KEEP_DEFAULT), "Repositories whose workflows may write receipts."),
        "solo": Key(Boolean(), "One person, whose agents use that person's token: no approvals."),
    }
    | _POLICY_SETTINGS
)

DECISION_LOG = ListOf(
    Record(
        {
            "decision": Key(PROSE, "What was decided.", required=True),
            "evidence": Key(PROSE, "What it rests on."),
            "affected_artifact": Key(_PATTERNS, "Pull requests that touch these paths are shown the entry."),
            "rejected_alternative": Key(PROSE, "What was not chosen."),
            "invalidate_when": Key(PROSE, "What would reopen it."),
        }
    )
)


def read_versioned(data: bytes, problems: Problems) -> Node | None:
    """Refuses a newer format outright, since errors about its keys would only mislead."""
    root = read_document(data, problems)
    version = root.value.get("schema") if root and isinstance(root.value, dict) else None
    text = version.value if version and isinstance(version.value, str) else ""
    if version and text.isdecimal() and len(text) < 10 and int(text) > VERSION:
        problems.stop(
            version.line,
            f"`schema: {text}` is newer than this Headbound reads ({VERSION}); upgrade Headbound",
        )
    return root


def json_schemas() -> dict[str, Schema]:
    """By file name."""
    return {
        f"{name}.schema.json": {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": f"Headbound {name}",
            **without_repeats(shape.schema()),
        }
        for name, shape in {"manifest": MANIFEST, "policy": POLICY, "decisions": DECISION_LOG}.items()
    }


if __name__ == "__main__":
    import json
    import sys
    from pathlib import Path

    for file, schema in json_schemas().items():
        Path(sys.argv[1], file).write_text(json.dumps(schema, indent=2) + "\n", encoding="utf-8")
