name: work needs a live version of its step's role, and stays inside that version's paths
extends: _role.yml
events:
  - expect: {pr: api_pr, verdict: stale_plan}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan2}}
  - expect: {pr: api_pr, verdict: isolation_failed, mentions: [implementer@3]}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan2, Role: implementer@9}}
  - expect: {pr: api_pr, verdict: isolation_failed}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan2, Role: implementer@1}}
  - expect: {pr: api_pr, verdict: isolation_failed, mentions: [retired]}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan2, Role: implementer@2}}
  - expect: {pr: api_pr, verdict: checks_pending, mentions: [deprecated]}
  - commit: {repo: plans, as: drafted, replace: {roles/implementer.yml: [deprecated, draft]}}
  - expect: {pr: api_pr, verdict: isolation_failed}
  - commit: {repo: api, branch: work, by: api-agent, write: {openapi/invoice.yml: x}, trailers: {Change: currency@$plan2, Role: implementer@3}}
  - expect: {pr: api_pr, verdict: isolation_failed, mentions: [openapi/invoice.yml]}
---
name: a new model is a new version, with a proof of behaviour, and wider permissions need their owner
extends: _role.yml
events:
  - commit: {repo: plans, branch: swap, by: cora, replace: {roles/implementer.yml: [coder-3, coder-4]}}
  - open: {repo: plans, branch: swap, as: role_pr, by: cora}
  - expect: {pr: role_pr, verdict: invalid_plan, mentions: [model]}
  - commit: {repo: plans, branch: swap, from: main, as: r1, by: cora, replace: {roles/implementer.yml: ["# next", "- {<<: *first, version: 4, stage: canary, share: 10%, permissions: {paths: [src/, openapi/]}}"]}}
  - expect: {pr: role_pr, verdict: review_pending, mentions: [schema-owners]}
  - review: {pr: role_pr, by: dana}
  - expect: {pr: role_pr, verdict: outcome_unverified}
  - check: {at: r1, name: "behaviour implementer@4", result: failure}
  - expect: {pr: role_pr, verdict: outcome_failed}
  - check: {at: r1, name: "behaviour implementer@4"}
  - expect: {pr: role_pr, verdict: ordinary}
---
name: a version is retired only when no open work carries it
extends: _role.yml
events:
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan2, Role: implementer@2}}
  - commit: {repo: plans, branch: retire, by: cora, replace: {roles/implementer.yml: [deprecated, retired]}}
  - open: {repo: plans, branch: retire, as: role_pr, by: cora}
  - expect: {pr: role_pr, verdict: invalid_plan}
  - close: api_pr
  - expect: {pr: role_pr, verdict: ordinary}
