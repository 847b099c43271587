name: owned paths need a pin only on the branch that an unmerged step targets
extends: _ready.yml
events:
  - branch: {repo: api, name: release, at: api0}
  - commit: {repo: api, branch: fix, by: hugo, rename: {openapi/invoice.yml: attic/invoice.yml}}
  - open: {repo: api, branch: fix, into: release, as: fix, by: hugo}
  - expect: {pr: fix, verdict: ordinary, comments: 0}
  - edit: {pr: fix, into: main}
  - expect: {pr: fix, verdict: unplanned, mentions: [openapi/invoice.yml]}
  - merge: {pr: api_pr}
  - expect: {pr: fix, verdict: ordinary}
---
name: a new plan claims a pull request that was already open, until it is closed
extends: _world.yml
events:
  - commit: {repo: api, branch: auth, by: hugo, write: {src/auth/session.py: x}}
  - open: {repo: api, branch: auth, as: auth, by: hugo}
  - expect: {pr: auth, verdict: ordinary}
  - commit:
      repo: plans
      write:
        changes/sessions.yml: |
          change_id: sessions
          contract_revision: rev-1
          coordinator: leads
          repositories: [{name: api, base: $api0, owns: [src/auth]}]
          sequence: [api-sessions]
  - expect: {pr: auth, verdict: unplanned, mentions: [sessions]}
  - commit: {repo: plans, replace: {changes/sessions.yml: ["sequence:", "closed: true\nsequence:"]}}
  - expect: {pr: auth, verdict: ordinary}
---
name: where unplanned work is blocked, only exempt authors go without a pin
extends: _world.yml
events:
  - commit: {repo: api, branch: typo, by: hugo, write: {README.md: x}}
  - open: {repo: api, branch: typo, as: typo, by: hugo}
  - commit: {repo: api, branch: bump, by: dependabot, write: {openapi/package.json: x}}
  - open: {repo: api, branch: bump, as: bump, by: dependabot}
  - commit: {repo: plans, write: {headbound.yml: "unplanned: block\n"}}
  - expect: {pr: typo, verdict: unplanned}
  - expect: {pr: bump, verdict: ordinary}
  - commit: {repo: api, branch: typo, by: hugo, trailers: {Change: none}}
  - expect: {pr: typo, verdict: unplanned}
---
name: an agent cannot call its work a hotfix, and the coordinator can admit one head
extends: _world.yml
events:
  - commit: {repo: api, branch: work, as: a1, by: api-agent, write: {src/invoice/total.py: x}, trailers: {Change: none}}
  - open: {repo: api, branch: work, as: api_pr, by: api-agent}
  - expect: {pr: api_pr, verdict: unplanned}
  - comment: {pr: api_pr, by: cora, text: /approve-scope $a1}
  - expect: {pr: api_pr, verdict: ordinary}
  - commit: {repo: api, branch: work, by: api-agent, write: {src/invoice/total.py: y}}
  - expect: {pr: api_pr, verdict: unplanned}
---
name: a broken manifest keeps its paths and harms no other change
extends: _ready.yml
events:
  - commit:
      repo: plans
      write:
        changes/sessions.yml: |
          change_id: sessions
          contract_revision: rev-1
          coordinator: leads
          repositories: [{name: api, base: $api0, owns: [src/auth]}]
          sequence: [api-sessions]
  - commit: {repo: plans, replace: {changes/sessions.yml: [owns, onws]}}
  - expect: {pr: api_pr, verdict: merge_ready}
  - restart: wipe
  - commit: {repo: api, branch: auth, by: hugo, write: {src/auth/session.py: x}}
  - open: {repo: api, branch: auth, as: auth, by: hugo}
  - expect: {pr: auth, verdict: unplanned, mentions: [sessions]}
  - commit: {repo: plans, replace: {changes/currency.yml: ["owns: [client]", "onws: [client]"]}}
  - expect: {pr: api_pr, verdict: invalid_plan, mentions: [changes/currency.yml, onws, owns]}
---
name: without a coordinating repository, only a pin gets an answer
people: {hugo: {}}
events:
  - commit: {repo: api, write: {README.md: api}}
  - commit: {repo: api, branch: typo, write: {README.md: API}}
  - open: {repo: api, branch: typo, as: typo}
  - expect: {pr: typo, verdict: none, comments: 0, writes: 0}
  - commit: {repo: api, branch: typo, trailers: {Change: currency@1234567}}
  - expect: {pr: typo, verdict: invalid_plan}
---
name: plans kept in a folder of a gated repository
people: {cora: {teams: [leads], access: admin}, hugo: {}}
apps: [github-actions, api-agent]
settings: {plans: "acme/api:coordination"}
events:
  - commit: {repo: api, as: api0, write: {src/total.py: x}}
  - commit:
      repo: api
      as: plan1
      write:
        coordination/changes/currency.yml: |
          change_id: currency
          contract_revision: rev-7
          coordinator: acme/leads
          repositories: [{name: api, base: $api0, owns: [src, coordination], checks: [unit], approvals: 0}]
          sequence: [api-compatible]
  - commit: {repo: api, branch: work, as: a1, by: api-agent, write: {src/total.py: y}, trailers: {Change: currency@$plan1}}
  - open: {repo: api, branch: work, as: api_pr, by: api-agent}
  - check: {at: a1, name: unit}
  - expect: {pr: api_pr, verdict: merge_ready}
  - commit: {repo: api, branch: work, by: api-agent, write: {coordination/headbound.yml: "approvals: 0\n"}}
  - expect: {pr: api_pr, verdict: scope_drift, mentions: [coordination/headbound.yml]}
