name: a renamed repository answers to the plan's name for it until another takes that name
extends: _ready.yml
events:
  - repository: {repo: api, rename: billing}
  - expect: {pr: api_pr, verdict: merge_ready, comments: 1}
  - commit: {repo: other, write: {README.md: other}}
  - repository: {repo: other, rename: api}
  - expect: {pr: api_pr, verdict: invalid_plan}
  - commit: {repo: plans, replace: {changes/currency.yml: ["- name: api\n", "- name: billing\n"]}}
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["name: api-compatible", "name: api-compatible\n    repo: billing"]}}
  - commit: {repo: billing, branch: work, by: api-agent, trailers: {Change: currency@$plan2}}
  - expect: {pr: api_pr, verdict: stale_evidence, comments: 1}
---
name: a dependency that the App can no longer see is not met
extends: _green.yml
events:
  - repository: {repo: api, installed: false}
  - expect: {pr: web_pr, verdict: invalid_plan}
  - repository: {repo: api, installed: true}
  - expect: {pr: web_pr, verdict: merge_ready}
  - repository: {repo: api, transfer: elsewhere}
  - expect: {pr: web_pr, verdict: invalid_plan}
---
name: a deleted coordinating repository withdraws the greens that rested on it
extends: _ready.yml
events:
  - repository: {repo: plans, deleted: true}
  - expect: {pr: api_pr, verdict: invalid_plan}
---
name: an archived repository is left alone, and judged again when it returns
extends: _ready.yml
events:
  - expect: {pr: api_pr, verdict: merge_ready}
  - repository: {repo: api, archived: true}
  - commit: {repo: plans, replace: {changes/currency.yml: [rev-7, rev-8]}}
  - clock: 1h
  - expect: {pr: api_pr, writes: 0}
  - repository: {repo: api, archived: false}
  - expect: {pr: api_pr, verdict: stale_plan}
---
name: what happened during a suspension is judged when it ends
extends: _ready.yml
events:
  - expect: {pr: api_pr, verdict: merge_ready}
  - installation: suspend
  - check: {at: a1, name: unit, result: failure}
  - clock: 1h
  - expect: {pr: api_pr, writes: 0}
  - installation: unsuspend
  - expect: {pr: api_pr, verdict: checks_failed, comments: 1}
---
name: a deleted branch closes its pull request, and a deleted author is nobody
extends: _ready.yml
events:
  - delete_branch: {repo: api, name: work}
  - expect: {at: a1, verdict: waiting}
  - commit: {repo: web, branch: work, as: w1, by: hugo, write: {client/a.ts: x}, trailers: {Change: currency@$plan1}}
  - open: {repo: web, branch: work, as: web_pr, by: hugo}
  - delete_user: hugo
  - check: {at: w1, name: bundle}
  - expect: {pr: web_pr, verdict: review_pending}
---
name: the sweep finds a pull request, a plan, a merge and a close that no webhook told
extends: _both.yml
events:
  - webhooks: drop
  - merge: api_pr
  - commit: {repo: web, branch: fix, by: hugo, write: {client/a.ts: x}}
  - open: {repo: web, branch: fix, as: fix, by: hugo}
  - clock: 1h
  - expect: {pr: web_pr, verdict: merge_ready}
  - expect: {pr: fix, verdict: unplanned}
  - close: web_pr
  - commit: {repo: plans, delete: [changes/currency.yml]}
  - clock: 1h
  - expect: {at: w1, verdict: waiting}
  - expect: {pr: fix, verdict: ordinary}
