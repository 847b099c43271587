"""Seeded properties over random plans."""

import random
from functools import partial

import pytest
from msgspec.structs import replace

from bot.judge.judge import judge
from bot.judge.snapshot import Evidence
from bot.plan.model import After, Decision, Generated, Need, Step
from bot.plan.patterns import Patterns
from tests.judge.scene import (
    API,
    API_HEAD,
    EARLIER,
    HEAD,
    MANIFEST,
    PUSHED,
    START,
    WEB,
    WEB_AGENT,
    Scene,
    grant,
    merge,
    needs,
    ready,
    receipt,
    revert,
    review,
    rollout,
    run,
    second,
    sha,
    status,
)


def random_ready(seed):
    """A ready scene with no evidence to spare, amid look-alikes that do not count."""
    rng = random.Random(seed)
    checks, plain, attested = (
        [f"{kind}-{n}" for n in range(rng.randint(0, 3))] for kind in ("check", "proof", "attested")
    )
    seams = [Need(f"seam-{n}", with_steps=(API.name,)) for n in range(rng.randint(0, 2))]
    voters = ["rita", "hugo", "tess"][: rng.randint(0, 3)]
    scene = second().without("bundle", "consumer-contract").deployed(API)
    scene.manifest(
        proof=needs("whole"), decisions=(Decision("schema", "schema-owners", Patterns(("client/",))),)
    ).step(
        checks=needs(*checks),
        proof=(*needs(*plain, *attested), *seams),
        approvals=len(voters) + 1,
        generated=(Generated(Patterns(("*.py",)), "codegen"),),
    )
    names = [*checks, *plain, "codegen", "whole"]
    scene.ran(*rng.sample([run(name) for name in names], len(names)))
    scene.receipts(
        *(receipt(name, {WEB.name: HEAD}) for name in attested),
        *(receipt(need.name, {API.name: API_HEAD, WEB.name: HEAD}) for need in seams),
    )
    scene.reviews(*map(review, (*voters, "dana")))
    required = scene.snapshot.evidence.runs, scene.facts.receipts, scene.snapshot.reviews

    forgers = [partial(status, by=WEB_AGENT), status, partial(run, by="other-ci[bot]", kind="check")]
    scene.ran(
        *(rng.choice(forgers)(name) for name in (*names, *attested)), *(run(need.name) for need in seams)
    )
    scene.set(
        earlier=(Evidence(EARLIER, tuple(run(name, commit=EARLIER) for name in names if rng.random() < 0.5)),)
    )
    scene.receipts(
        *scene.facts.receipts, *(receipt(name, {WEB.name: EARLIER}) for name in (*names, *attested))
    )
    scene.reviews(review("sam", commit=EARLIER), review("olga", writer=False), review("x[bot]"), *required[2])
    return scene, *required


def swapped(pieces, old, new):
    return tuple(each for each in (new if piece is old else piece for piece in pieces) if each)


def spoilt(scene, runs, receipts, reviews):
    """Each snapshot in which one required piece is gone, or belongs to another commit."""
    snapshot = scene.snapshot

    def with_facts(**fields):
        return replace(snapshot, changes={"currency": replace(snapshot.changes["currency"], **fields)})

    for each in runs:
        gone = replace(snapshot, evidence=Evidence(HEAD, swapped(snapshot.evidence.runs, each, None)))
        moved = replace(each, commit=EARLIER)
        yield gone
        yield replace(gone, earlier=(Evidence(EARLIER, (moved,)),))
    for each in receipts:
        said = each.statement
        others = [replace(said, commits=said.commits | {step: EARLIER}) for step in said.commits]
        for new in (
            None,
            *(replace(each, statement=it) for it in (*others, replace(said, contract_revision="rev-6"))),
        ):
            yield with_facts(receipts=swapped(scene.facts.receipts, each, new))
    for each in reviews:
        for new in (None, replace(each, commit=EARLIER), replace(each, at=PUSHED - 1)):
            yield replace(snapshot, reviews=swapped(snapshot.reviews, each, new))
    for missing in ({"merges": ()}, {"rollout": rollout(None)}):
        yield with_facts(
            steps=scene.facts.steps | {API.name: replace(scene.facts.steps[API.name], **missing)}
        )


@pytest.mark.parametrize("seed", range(40))
def test_taking_or_moving_any_required_evidence_never_leaves_it_green(seed):
    scene, *required = random_ready(seed)
    assert scene.name == "merge_ready"
    greens = [judge(scene.plan, snapshot).green for snapshot in spoilt(scene, *required)]
    assert greens
    assert not any(greens)


def test_a_run_that_names_another_commit_never_counts_wherever_it_is_filed():
    assert not ready().instead(run("unit", commit=EARLIER)).verdict.green
    runs = tuple(replace(each, commit=EARLIER) for each in ready().snapshot.evidence.runs)
    assert not ready().set(evidence=Evidence(EARLIER, runs)).verdict.green


class Production:
    """What has really happened to each step, kept as plain flags. It shares no logic with the judge."""

    def __init__(self, steps):
        self.steps = {step.name: step for step in steps}
        self.revision = 0
        self.merged_under, self.reverts, self.live, self.seen = {}, {}, {}, {}
        self.deploys = set()

    def happen(self, rng, now):
        name = rng.choice(list(self.steps))
        event = rng.choices(
            ["merge", "deploy", "observe", "rollback", "revert", "revise"], [8, 8, 6, 1, 2, 0.3]
        )[0]
        if event == "revise":
            self.revision += 1
            self.seen.clear()
        elif event == "merge" and not self.is_merged(name):
            self.merged_under[name], self.reverts[name] = self.revision, 0
            self.live.pop(name, None)
            self.seen.pop(name, None)
        elif event == "revert" and name in self.merged_under:
            self.reverts[name] += 1  # each reverts the one before
        elif event == "deploy":
            self.deploys.add(name)
            if self.is_merged(name):
                self.live.setdefault(name, now)
        elif event == "rollback":
            self.live.pop(name, None)
        elif event == "observe" and self.is_merged(name):
            self.seen[name] = now

    def is_merged(self, name):
        return self.merged_under.get(name) == self.revision and self.reverts[name] % 2 == 0

    def holds(self, after):
        name = after.step
        state = after.state or ("deployed" if name in self.deploys else "merged")
        deployed = self.is_merged(name) and name in self.live
        observed = deployed and self.seen.get(name, 0) > self.live[name]
        return {"merged": self.is_merged(name), "deployed": deployed, "observed": observed}[state]

    def all_hold(self, step):
        return all(self.holds(after) and self.all_hold(self.steps[after.step]) for after in step.after)

    def scene(self, step):
        """An otherwise perfect pull request for the step, with what GitHub would show of the others."""
        revision = f"rev-{self.revision}"
        scene = Scene(replace(MANIFEST, steps=tuple(self.steps.values()), contract_revision=revision), step)
        for name, under in self.merged_under.items():
            chain = [merge(self.steps[name]).commit, *(sha(f"{name} {n}") for n in range(self.reverts[name]))]
            reverts = tuple(revert(f"{name} {n}", chain[n]) for n in range(self.reverts[name]))
            scene.merged(self.steps[name], contract_revision=f"rev-{under}", later_reverts=reverts)
        for name in self.deploys:
            scene.deployed(self.steps[name], self.live.get(name))
        seen = (
            receipt(f"{name}-ok", {name: sha(name)}, revision=revision, at=at)
            for name, at in self.seen.items()
        )
        return scene.receipts(*seen)


def random_steps(rng):
    names = [f"step-{n}" for n in range(rng.randint(2, 6))]
    for index, name in enumerate(names):
        before = rng.sample(names[:index], rng.randint(0, min(index, 2)))
        after = tuple(
            After(each, rng.choice([None, None, "merged", "deployed", "observed"])) for each in before
        )
        yield Step(
            name=name,
            repo=name,
            owns=grant("src"),
            checks=needs("build"),
            proof=(),
            after=after,
            observe=f"{name}-ok",
        )


def test_a_step_is_green_exactly_when_its_dependencies_hold():
    outcomes = {True: 0, False: 0}
    for seed in range(40):
        rng = random.Random(seed)
        world = Production(random_steps(rng))
        for tick in range(1, 41):
            world.happen(rng, START + 20 + tick)
            for step in world.steps.values():
                if step.after and not world.is_merged(step.name):
                    expected = world.all_hold(step)
                    outcomes[expected] += 1
                    assert world.scene(step).name == ("merge_ready" if expected else "out_of_sequence"), (
                        seed,
                        tick,
                        step.name,
                    )
    assert min(outcomes.values()) > 100
