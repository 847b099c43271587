"""A plan and a snapshot that are ready to merge, and ways to vary one thing about them."""

import hashlib
from itertools import count

from msgspec.structs import replace

from bot.judge.findings import ADMINISTRATORS
from bot.judge.judge import judge
from bot.judge.receipts import Receipt, Statement
from bot.judge.snapshot import (
    Candidate,
    ChangeFacts,
    Commit,
    Deployment,
    Diff,
    Evidence,
    Group,
    Merge,
    Pinned,
    Plan,
    Proposal,
    Pull,
    Push,
    Revert,
    Review,
    Rollout,
    Run,
    Snapshot,
    StepFacts,
    WorkflowRun,
)
from bot.plan.model import After, Manifest, Need, Step
from bot.plan.patterns import Patterns
from bot.plan.pin import Pin
from bot.roles.model import Contract, Permissions, Role, RoleVersion, Samples


def sha(label):
    return hashlib.sha1(label.encode()).hexdigest()


HEAD, EARLIER, BASE, PLAN, API_HEAD, WEB_HEAD = map(sha, ("head", "earlier", "base", "plan", "api", "web"))
ACTIONS, API_AGENT, WEB_AGENT = "github-actions[bot]", "api-agent[bot]", "web-agent[bot]"
START = 1_800_000_000
OPENED, PUSHED, CHECKED, REVIEWED, NOW = (START + seconds for seconds in (100, 200, 300, 400, 1000))

_ids = count(1)


def grant(*lines):
    return Patterns(lines, grant=True)


def needs(*names):
    return tuple(map(Need, names))


API = Step(
    name="api-compatible",
    repo="api",
    base=BASE[:7],
    owns=grant("openapi", "src/invoice"),
    checks=needs("build", "unit"),
    proof=needs("provider-contract"),
    agent=API_AGENT,
)
WEB = Step(
    name="web-producer",
    repo="web",
    owns=grant("client"),
    checks=needs("bundle"),
    proof=needs("consumer-contract"),
    after=(After(API.name),),
)
CLEANUP = Step(
    name="api-cleanup",
    repo="api",
    owns=grant("src/invoice", "src/legacy"),
    checks=needs("build"),
    proof=(),
    after=(After(WEB.name),),
    cleanup=True,
)
MANIFEST = Manifest(change_id="currency", contract_revision="rev-7", coordinator="leads", steps=(API, WEB))


def run(name, result="success", *, commit=HEAD, **fields):
    """Each is a newer run than the last, in a suite of its own unless one is given."""
    number = next(_ids)
    fields.setdefault("suite", number)
    at = fields.pop("at", CHECKED + number / 1e6)
    defaults = {
        "by": ACTIONS,
        "kind": "job",
        "workflow": "ci",
        "suite_created_at": CHECKED + fields["suite"] / 1e6,
        "started_at": at,
        "finished_at": None if result == "pending" else at,
        "url": f"https://github.com/acme/api/runs/{sha(name + result)[:4]}",
    }
    return Run(id=number, name=name, commit=commit, result=result, **defaults | fields)


def status(name, result="success", **fields):
    return run(name, result, kind="status", workflow="", suite=0, **fields)


def workflow(name, result, *, by=ACTIONS):
    number = next(_ids)
    return WorkflowRun(
        suite=number, workflow=name, name=name, by=by, result=result, created_at=CHECKED + number / 1e6
    )


def review(by, state="approved", *, commit=HEAD, at=REVIEWED, writer=True):
    return Review(next(_ids), by, state, commit, at, writer, "https://github.com/acme/api/pull/12#review")


def candidate(step, *, number=3, pin=None, **fields):
    defaults = {
        "repo": step.repo,
        "url": f"https://github.com/acme/{step.repo}/pull/{number}",
        "author": step.agent or WEB_AGENT,
        "head": sha(step.repo),
        "target": "main",
        "created_at": START + number,
    }
    return Candidate(number=number, pin=pin or Pin("currency", PLAN[:7], step.name), **defaults | fields)


def merge(step, *, number=3, head=None, **fields):
    pull = candidate(step, number=number, head=head or sha(step.repo))
    defaults = {"commit": sha(f"merge of {pull.head}"), "at": START + number, "contract_revision": "rev-7"}
    return Merge(candidate=pull, commits=(pull.head,), **defaults | fields)


def revert(label, *undoes):
    return Revert(sha(label), frozenset({sha(label)}), frozenset(undoes))


def rollout(since):
    """An environment that has been deployed to, and has contained the step since then; None: it does not."""
    live = Deployment(
        id=1, commit=sha("live"), environment="production", result="success", by=ACTIONS, at=since or START
    )
    return Rollout(ever_deployed=True, live=live, contains_step_since=since)


def receipt(
    proof, commits, *, passed=True, revision="rev-7", by=ACTIONS, at=None, change="currency", **fields
):
    number = next(_ids)
    statement = Statement(
        schema=1, change=change, proof=proof, contract_revision=revision, commits=commits, **fields
    )
    url = "https://github.com/acme/plans/runs/7"
    return Receipt(
        id=number, statement=statement, passed=passed, by=by, at=at or CHECKED + number / 1e6, url=url
    )


class Scene:
    """Every method changes the scene and returns it."""

    def __init__(self, manifest=MANIFEST, step=API):
        self.own = step.name
        self.plan = Plan(
            repo="plans", commit=PLAN, url="https://github.com/acme/plans", manifests={"currency": manifest}
        )
        self.facts = ChangeFacts(steps={each.name: StepFacts(branch="main") for each in manifest.steps})
        author = step.agent or (WEB_AGENT if step.repo == "web" else API_AGENT)
        self._snapshot = Snapshot(
            now=NOW,
            pull=Pull(
                owner="acme",
                repo=step.repo,
                number=12,
                url=f"https://github.com/acme/{step.repo}/pull/12",
                author=author,
                created_at=OPENED,
                head=HEAD,
                branch="work",
                target="main",
                default_branch="main",
            ),
            diff=Diff(
                tip=BASE,
                merge_base=BASE,
                commits=(Commit(EARLIER, "Begin"), Commit(HEAD, "Finish")),
                paths=(f"{step.owns.lines[-1]}/total.py",),
            ),
            pin=Pin("currency", PLAN[:7], step.name),
            pinned=Pinned(commit=PLAN, manifest=manifest, base=BASE if step.base else None),
            pushes=(Push("0" * 40, EARLIER, author, START + 50), Push(EARLIER, HEAD, author, PUSHED)),
            reviews=(review("rita"),),
            evidence=Evidence(
                HEAD, tuple(run(need.name) for need in (*(step.checks or ()), *(step.proof or ())))
            ),
            groups={
                "leads": Group(frozenset({"cora"}), is_team=True),
                "schema-owners": Group(frozenset({"dana"}), is_team=True),
            },
        )

    @property
    def current(self):
        return self.plan.manifests["currency"]

    @property
    def snapshot(self):
        """GitHub lists the pull request itself among the candidates."""
        snapshot, facts = self._snapshot, self.facts
        if isinstance(snapshot.pin, Pin):
            same = ("repo", "number", "url", "author", "outsider", "head", "target", "created_at")
            own = Candidate(pin=snapshot.pin, **{name: getattr(snapshot.pull, name) for name in same})
            facts = replace(facts, candidates=(*facts.candidates, own))
        return replace(snapshot, changes={"currency": facts})

    @property
    def verdict(self):
        return judge(self.plan, self.snapshot)

    @property
    def name(self):
        return self.verdict.name

    def found(self, kind):
        verdict = self.verdict
        return [each for each in (*verdict.findings, *verdict.notes) if isinstance(each, kind)]

    def state_of(self, step):
        return next(each.state for each in self.verdict.steps if each.name == step.name)

    def set(self, **fields):
        self._snapshot = replace(self._snapshot, **fields)
        return self

    def _vary(self, part, fields):
        return self.set(**{part: replace(getattr(self._snapshot, part), **fields)})

    def pull(self, **fields):
        return self._vary("pull", fields)

    def diff(self, **fields):
        return self._vary("diff", fields)

    def pin(self, **fields):
        return self._vary("pin", fields)

    def pinned(self, **fields):
        return self._vary("pinned", fields)

    def touching(self, *paths):
        return self.diff(paths=paths)

    def by(self, author):
        pushes = tuple(replace(push, by=author) for push in self._snapshot.pushes)
        return self.pull(author=author).set(pushes=pushes)

    def pushed_by(self, pusher, **fields):
        first, last = self._snapshot.pushes
        return self.set(pushes=(first, replace(last, by=pusher, **fields)))

    def planned(self, **fields):
        self.plan = replace(self.plan, **fields)
        return self

    def policy(self, **fields):
        return self.planned(policy=replace(self.plan.policy, **fields))

    def manifest(self, **fields):
        """Changes the pinned revision and the current one alike."""
        return self.revise(**fields).pinned(manifest=self.current)

    def step(self, which=None, **fields):
        return self.revise_step(which, **fields).pinned(manifest=self.current)

    def revise(self, **fields):
        """Moves the plan on, and leaves the pin behind."""
        return self.planned(manifests={"currency": replace(self.current, **fields)})

    def revise_step(self, which=None, **fields):
        name = which.name if which else self.own
        return self.revise(
            steps=tuple(replace(s, **fields) if s.name == name else s for s in self.current.steps)
        )

    def ran(self, *runs):
        return self._vary("evidence", {"runs": (*self._snapshot.evidence.runs, *runs)})

    def workflows(self, *workflows):
        return self._vary("evidence", {"workflows": workflows})

    def without(self, *names):
        return self._vary(
            "evidence", {"runs": tuple(r for r in self._snapshot.evidence.runs if r.name not in names)}
        )

    def instead(self, each):
        return self.without(each.name).ran(each)

    def only_earlier(self, *names):
        earlier = Evidence(EARLIER, tuple(run(name, commit=EARLIER) for name in names))
        return self.without(*names).set(earlier=(earlier,))

    def reviews(self, *reviews):
        return self.set(reviews=reviews)

    def said(self, *commands):
        return self.set(commands=commands)

    def knowing(self, **fields):
        self.facts = replace(self.facts, **fields)
        return self

    def beside(self, *candidates):
        return self.knowing(candidates=(*self.facts.candidates, *candidates))

    def receipts(self, *receipts):
        return self.knowing(receipts=receipts)

    def step_facts(self, step, **fields):
        known = self.facts.steps.get(step.name, StepFacts(branch="main"))
        return self.knowing(steps=self.facts.steps | {step.name: replace(known, **fields)})

    def merged(self, step, **fields):
        return self.step_facts(step, merges=(merge(step, **fields),))

    def deployed(self, step, since=START + 20):
        return self.step_facts(step, rollout=rollout(since))


def ready():
    """The first step, with nothing before it."""
    return Scene()


def second():
    """The second step, with the first merged in a repository that has never deployed."""
    return Scene(step=WEB).merged(API)


def cleanup():
    scene = Scene(replace(MANIFEST, steps=(API, WEB, CLEANUP), remove_after="no-v1-traffic"), CLEANUP)
    scene.merged(API).deployed(API).merged(WEB, number=4).deployed(WEB)
    return scene.receipts(receipt("no-v1-traffic", {API.name: API_HEAD, WEB.name: WEB_HEAD}))


def unpinned(author="hugo", *paths):
    scene = ready().by(author).touching(*paths or ["README.md"])
    return scene.set(pin=None, pinned=Pinned(), reviews=(), evidence=Evidence(HEAD))


def proposing(author="hugo", **proposal):
    """A pull request to the plan."""
    paths = ("changes/currency.yml",)
    scene = unpinned(author, *paths).pull(repo="plans", url="https://github.com/acme/plans/pull/12")
    groups = scene.snapshot.groups | {ADMINISTRATORS: Group(frozenset({"ada"}))}
    return scene.set(proposal=Proposal(paths=paths, **proposal), groups=groups)


def version(name, stage="main", *, paths=None, tools=(), model="model-1"):
    return RoleVersion(
        version=name,
        stage=stage,
        contract=Contract(True, True),
        implementation="sha256:" + "0" * 64,
        permissions=Permissions(paths, frozenset(tools)),
        model=model,
        samples=Samples(("task",), ("patch",)),
    )


def role(*versions):
    return Role(name="implementer", versions=versions, permissions_owner="schema-owners")
