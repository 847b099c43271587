name: a revert that carries the step's pin is still a revert
extends: _green.yml
events:
  - commit:
      repo: api
      branch: undo
      by: api-agent
      revert: api1
      trailers: {Change: currency@$plan1}
  - open: {repo: api, branch: undo, as: undo_pr, by: api-agent}
  - merge: {pr: undo_pr, as: undone}
  - expect: {pr: web_pr, verdict: out_of_sequence, mentions: [$undone.short]}
  - commit: {repo: api, branch: redo, by: api-agent, revert: undone, trailers: {Change: currency@$plan1}}
  - open: {repo: api, branch: redo, as: redo_pr, by: api-agent}
  - merge: redo_pr
  - expect: {pr: web_pr, verdict: merge_ready}
---
name: a plan whose history is rewritten loses its pins, though no file differs
extends: _ready.yml
events:
  - commit: {repo: plans, as: noted, write: {NOTES.md: x}}
  - commit: {repo: api, branch: work, as: a2, by: api-agent, trailers: {Change: currency@$noted}}
  - check: {at: a2, name: [build, unit, provider-contract]}
  - review: {pr: api_pr, by: rita}
  - expect: {pr: api_pr, verdict: merge_ready}
  - commit: {repo: plans, from: plan1, write: {NOTES.md: x}, message: Reworded}
  - expect: {pr: api_pr, verdict: invalid_plan}
---
name: another change's work counts from when its plan is live until it is closed
extends: _ready.yml
events:
  - commit:
      repo: plans
      branch: next
      as: plan2
      write:
        changes/login.yml: |
          change_id: login
          contract_revision: r1
          coordinator: leads
          repositories: [{name: api, base: $api0, owns: [src/auth]}]
          sequence: [api-login]
  - commit:
      repo: api
      branch: login
      by: web-agent
      write: {src/auth/session.py: x}
      trailers: {Change: login@$plan2, Workspace: wt-1}
  - open: {repo: api, branch: login, by: web-agent}
  - expect: {pr: api_pr, verdict: merge_ready}
  - branch: {repo: plans, name: main, at: plan2}
  - expect: {pr: api_pr, verdict: isolation_failed}
  - commit: {repo: plans, delete: [changes/login.yml]}
  - expect: {pr: api_pr, verdict: merge_ready}
---
name: a pull request that another is stacked on joins a different change by command
extends: _world.yml
events:
  - commit:
      repo: plans
      as: plan2
      write:
        changes/totals.yml: |
          change_id: totals
          contract_revision: r1
          coordinator: leads
          repositories: [{name: api, base: $api0, owns: [src/invoice]}]
          sequence: [api-totals]
  - commit: {repo: api, branch: below, as: below, by: web-agent, write: {src/invoice/tax.py: x}}
  - open: {repo: api, branch: below, as: below_pr, by: web-agent}
  - commit: {repo: api, branch: work, from: below, as: a1, by: api-agent, trailers: {Change: currency@$plan1}}
  - open: {repo: api, branch: work, as: api_pr, by: api-agent}
  - expect: {pr: api_pr, verdict: checks_pending}
  - comment: {pr: below_pr, by: hugo, text: /pin totals@$plan2}
  - expect: {pr: api_pr, verdict: isolation_failed}
---
name: a hotfix that is pushed to the target no longer excuses the commits above it
extends: _world.yml
events:
  - commit: {repo: api, branch: fix, as: hotfix, by: hugo, write: {src/invoice/a.py: x}, trailers: {Change: none}}
  - commit: {repo: api, branch: fix, by: hugo, write: {src/invoice/b.py: x}}
  - open: {repo: api, branch: fix, as: fix_pr, by: hugo}
  - expect: {pr: fix_pr, verdict: ordinary}
  - commit: {repo: api, merge: hotfix}
  - expect: {pr: fix_pr, verdict: unplanned}
---
name: a backport that is a step of its own lands that step, whatever pin its cherry-pick carries
extends: _green.yml
events:
  - branch: {repo: api, name: release, at: api0}
  - commit:
      repo: plans
      as: plan2
      replace:
        changes/currency.yml:
          - "  - name: web-producer"
          - "  - {name: api-release, branch: release, proof: []}\n  - name: web-producer"
  - commit: {repo: web, branch: work, as: w2, by: web-agent, trailers: {Change: currency@$plan2}}
  - check: {at: w2, name: [bundle, consumer-contract]}
  - review: {pr: web_pr, by: rita}
  - commit:
      repo: api
      branch: port
      from: release
      as: picked
      by: api-agent
      write: {src/invoice/total.py: "TOTAL = 2\n"}
      trailers: {Change: currency@$plan1, Step: api-compatible}
  - open: {repo: api, branch: port, into: release, as: port_pr, by: api-agent}
  - comment: {pr: port_pr, by: hugo, text: /pin currency@$plan2 api-release}
  - check: {at: picked, name: [build, unit]}
  - review: {pr: port_pr, by: rita}
  - expect: {pr: port_pr, verdict: merge_ready}
  - merge: port_pr
  - expect: {pr: web_pr, verdict: merge_ready}
---
name: a revert ahead in the merge queue holds back the step that needs what it undoes
extends: _ready.yml
events:
  - commit:
      repo: plans
      as: plan2
      replace:
        changes/currency.yml: ["  - name: web-producer", "  - {name: api-docs, owns: [docs]}\n  - name: web-producer"]
  - merge: api_pr
  - commit: {repo: api, branch: docs, as: d1, by: api-agent, write: {docs/a.md: x}, trailers: {Change: currency@$plan2, Step: api-docs}}
  - open: {repo: api, branch: docs, as: docs_pr, by: api-agent}
  - check: {at: d1, name: [build, unit]}
  - review: {pr: docs_pr, by: rita}
  - revert: {pr: api_pr, as: undo_pr, by: hugo}
  - enqueue: {pr: undo_pr, as: first}
  - enqueue: {pr: docs_pr, as: second}
  - check: {at: second, name: [build, unit]}
  - expect: {pr: docs_pr, verdict: merge_ready}
  - expect: {at: first, verdict: ordinary}
  - expect: {at: second, verdict: out_of_sequence}
---
name: the sweep finds a closed pull request that was reopened and merged, and a plan that was rewritten
extends: _both.yml
events:
  - clock: 20m
  - close: api_pr
  - webhooks: drop
  - reopen: api_pr
  - merge: api_pr
  - clock: 20m
  - expect: {pr: web_pr, verdict: merge_ready}
  - commit: {repo: plans, as: noted, write: {NOTES.md: x}}
  - commit: {repo: web, branch: work, by: web-agent, trailers: {Change: currency@$noted}}
  - clock: 20m
  - expect: {pr: web_pr, verdict: stale_evidence}
  - commit: {repo: plans, from: plan1, write: {NOTES.md: x}, message: Reworded}
  - clock: 20m
  - expect: {pr: web_pr, verdict: invalid_plan}
---
name: a head that was pushed over keeps no green for a push back to find
extends: _ready.yml
events:
  - commit: {repo: api, branch: work, as: a2, by: api-agent, write: {openapi/more.yml: x}}
  - expect: {at: a1, verdict: waiting, mentions: [no longer]}
  - check: {at: a2, name: [build, unit, provider-contract]}
  - review: {pr: api_pr, by: rita}
  - expect: {at: a2, verdict: merge_ready}
  - webhooks: drop
  - commit: {repo: api, branch: work, by: api-agent, write: {openapi/more.yml: y}}
  - close: api_pr
  - clock: 20m
  - expect: {at: a2, verdict: waiting}
---
name: a push to unplanned work leaves its earlier commits alone
extends: _world.yml
events:
  - commit: {repo: api, branch: typo, as: first, by: hugo, write: {README.md: API}}
  - open: {repo: api, branch: typo, as: typo_pr, by: hugo}
  - commit: {repo: api, branch: typo, by: hugo, write: {README.md: The API}}
  - expect: {at: first, verdict: ordinary}
---
name: a lost database leaves no green on a pull request that was closed unseen
extends: _ready.yml
events:
  - webhooks: drop
  - close: api_pr
  - expect: {pr: api_pr, verdict: merge_ready}
  - restart: wipe
  - expect: {pr: api_pr, verdict: waiting, comments: 1}
---
name: the sweep finds a pull request that was retargeted there and back
extends: _ready.yml
events:
  - branch: {repo: api, name: release, at: api0}
  - clock: 20m
  - webhooks: drop
  - edit: {pr: api_pr, into: release}
  - edit: {pr: api_pr, into: main}
  - expect: {pr: api_pr, verdict: merge_ready}
  - clock: 20m
  - expect: {pr: api_pr, verdict: stale_evidence}
