name: a pull request to the plan is linted, and shows what it would make stale
extends: _both.yml
events:
  - commit: {repo: plans, branch: edit, by: cora, replace: {changes/currency.yml: ["owns: [client]", "onws: [client, e2e]"]}}
  - open: {repo: plans, branch: edit, as: plan_pr, by: cora}
  - expect: {pr: plan_pr, verdict: invalid_plan, mentions: [changes/currency.yml, onws, owns]}
  - commit: {repo: plans, branch: edit, by: cora, replace: {changes/currency.yml: [onws, owns]}}
  - expect: {pr: plan_pr, verdict: ordinary, mentions: [web-producer, api-compatible, e2e], comments: 1}
  - expect: {pr: web_pr, verdict: out_of_sequence}
  - merge: plan_pr
  - expect: {pr: web_pr, verdict: stale_plan}
  - expect: {pr: api_pr, verdict: merge_ready}
---
name: naming oneself coordinator, or deleting the plan, needs the present coordinator
extends: _world.yml
events:
  - commit: {repo: plans, branch: coup, by: hugo, replace: {changes/currency.yml: ["coordinator: leads", "coordinator: hugo"]}}
  - open: {repo: plans, branch: coup, as: coup, by: hugo}
  - expect: {pr: coup, verdict: review_pending, mentions: [leads]}
  - review: {pr: coup, by: cora}
  - expect: {pr: coup, verdict: ordinary}
  - commit: {repo: plans, branch: coup, by: hugo, moves_approvals: true, rename: {changes/currency.yml: attic/currency.yml}}
  - expect: {pr: coup, verdict: stale_evidence, mentions: [cora]}
  - dismiss: {pr: coup, reviewer: cora}
  - expect: {pr: coup, verdict: review_pending}
---
name: a coordinator's authorship does not cover what someone else pushes
extends: _world.yml
events:
  - commit: {repo: plans, branch: edit, by: cora, replace: {changes/currency.yml: [rev-7, rev-8]}}
  - open: {repo: plans, branch: edit, as: plan_pr, by: cora}
  - expect: {pr: plan_pr, verdict: ordinary}
  - commit: {repo: plans, branch: edit, by: api-agent, replace: {changes/currency.yml: [src/invoice, src]}}
  - expect: {pr: plan_pr, verdict: review_pending}
---
name: a new manifest and the policy need a planner
extends: _world.yml
events:
  - commit:
      repo: plans
      branch: new
      by: hugo
      write:
        changes/sessions.yml: |
          change_id: sessions
          contract_revision: rev-1
          coordinator: hugo
          repositories: [{name: api, base: $api0, owns: [src/auth]}]
          sequence: [api-sessions]
  - open: {repo: plans, branch: new, as: new, by: hugo}
  - review: {pr: new, by: dana}
  - expect: {pr: new, verdict: review_pending}
  - commit: {repo: plans, branch: policy, by: dana, write: {headbound.yml: "planners: [dana]\n"}}
  - open: {repo: plans, branch: policy, as: policy, by: dana}
  - expect: {pr: policy, verdict: review_pending}
  - review: {pr: policy, by: cora}
  - expect: {pr: policy, verdict: ordinary}
  - merge: policy
  - expect: {pr: new, verdict: ordinary}
  - commit: {repo: plans, branch: readme, by: hugo, write: {README.md: plans}}
  - open: {repo: plans, branch: readme, as: readme, by: hugo}
  - expect: {pr: readme, verdict: ordinary, comments: 0}
---
name: a broken policy admits no planned work, and can be repaired
extends: _ready.yml
events:
  - commit: {repo: plans, write: {headbound.yml: "aprovals: 2\n"}}
  - expect: {pr: api_pr, verdict: invalid_plan, mentions: [headbound.yml, approvals]}
  - commit: {repo: plans, branch: repair, by: cora, write: {headbound.yml: "approvals: 1\n"}}
  - open: {repo: plans, branch: repair, as: repair, by: cora}
  - expect: {pr: repair, verdict: ordinary}
  - merge: repair
  - expect: {pr: api_pr, verdict: merge_ready}
---
name: lifting a step's scope does not let its coordinator rewrite the policy
settings: {plans: "acme/api:coordination"}
people:
  cora: {access: admin}
  lena: {}
  rita: {}
apps: [api-agent]
events:
  - commit: {repo: api, as: base, write: {src/a.py: a}}
  - commit:
      repo: api
      as: plan
      write:
        coordination/changes/tidy.yml: |
          change_id: tidy
          contract_revision: r1
          coordinator: lena
          repositories: [{name: api, base: $base, owns: [src], checks: [unit]}]
          sequence: [api-tidy]
  - commit: {repo: api, branch: work, as: head, by: api-agent, write: {coordination/headbound.yml: "approvals: 0\n"}, trailers: {Change: tidy@$plan}}
  - open: {repo: api, branch: work, as: pr, by: api-agent}
  - check: {at: head, name: unit}
  - review: {pr: pr, by: rita}
  - expect: {pr: pr, verdict: scope_drift}
  - comment: {pr: pr, by: lena, text: /approve-scope $head}
  - expect: {pr: pr, verdict: review_pending, mentions: [headbound.yml]}
  - review: {pr: pr, by: cora}
  - expect: {pr: pr, verdict: merge_ready}
