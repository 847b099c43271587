name: a pull request from the wrong author holds nothing and harms no other
extends: _world.yml
events:
  - commit: {repo: api, branch: squat, by: hugo, write: {openapi/a.yml: x}, trailers: {Change: currency@$plan1, Workspace: wt-1}}
  - open: {repo: api, branch: squat, as: squat, by: hugo}
  - expect: {pr: squat, verdict: isolation_failed, mentions: [api-agent]}
  - commit: {repo: api, branch: work, by: api-agent, write: {openapi/b.yml: x}, trailers: {Change: currency@$plan1, Workspace: wt-1}}
  - open: {repo: api, branch: work, as: api_pr, by: api-agent}
  - expect: {pr: api_pr, verdict: checks_pending}
---
name: a stranger's fork holds nothing, and of two writers the older holds the step
extends: _world.yml
events:
  - commit: {repo: web, branch: work, fork: true, by: olga, write: {client/a.ts: a}, trailers: {Change: currency@$plan1}}
  - open: {repo: web, branch: work, fork: true, as: outside, by: olga}
  - expect: {pr: outside, verdict: isolation_failed}
  - commit: {repo: web, branch: first, by: web-agent, write: {client/b.ts: b}, trailers: {Change: currency@$plan1}}
  - open: {repo: web, branch: first, as: first, by: web-agent}
  - commit: {repo: web, branch: second, by: hugo, write: {client/c.ts: c}, trailers: {Change: currency@$plan1}}
  - open: {repo: web, branch: second, as: second, by: hugo}
  - expect: {pr: first, verdict: checks_pending}
  - expect: {pr: second, verdict: isolation_failed}
  - close: {pr: first}
  - expect: {pr: second, verdict: checks_pending}
  - reopen: {pr: first}
  - expect: {pr: first, verdict: checks_pending}
  - expect: {pr: second, verdict: isolation_failed}
---
name: another step's agent may not push, though a person or a formatter may
extends: _both.yml
events:
  - commit: {repo: api, branch: work, by: hugo, write: {src/invoice/total.py: "TOTAL = 3\n"}}
  - commit: {repo: api, branch: work, by: other-ci, write: {src/invoice/total.py: "TOTAL = 3  # formatted\n"}}
  - expect: {pr: api_pr, verdict: stale_evidence}
  - commit: {repo: api, branch: work, by: web-agent, write: {src/invoice/total.py: "TOTAL = 4\n"}}
  - expect: {pr: api_pr, verdict: isolation_failed, mentions: [web-agent]}
  - commit: {repo: api, branch: work, by: api-agent}
  - restart: wipe
  - expect: {pr: api_pr, verdict: isolation_failed}
  - commit: {repo: web, branch: work, by: api-agent, write: {client/form.ts: x}}
  - expect: {pr: web_pr, verdict: isolation_failed, mentions: [api-agent]}
---
name: a step stacked on another step's open pull request
extends: _ready.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["[consumer-contract]", "[consumer-contract]\n  - {name: api-strict, after: [api-compatible]}"]}}
  - commit: {repo: api, branch: strict, from: a1, by: api-agent, write: {openapi/invoice.yml: x}, trailers: {Change: currency@$plan2, Step: api-strict}}
  - open: {repo: api, branch: strict, as: strict, by: api-agent}
  - expect: {pr: strict, verdict: isolation_failed, mentions: [api-compatible]}
  - expect: {pr: api_pr, verdict: merge_ready}
  - merge: {pr: api_pr, method: merge}
  - expect: {pr: strict, verdict: stale_base}
---
name: one author may reuse a workspace, but not under another run
extends: _world.yml
events:
  - commit: {repo: api, branch: work, by: api-agent, write: {openapi/a.yml: x}, trailers: {Change: currency@$plan1, Workspace: wt-1, Run: r1}}
  - open: {repo: api, branch: work, as: api_pr, by: api-agent}
  - commit: {repo: web, branch: work, by: api-agent, write: {client/a.ts: x}, trailers: {Change: currency@$plan1, Workspace: wt-1, Run: r1}}
  - open: {repo: web, branch: work, as: web_pr, by: api-agent}
  - expect: {pr: api_pr, verdict: checks_pending}
  - commit: {repo: web, branch: work, by: api-agent, trailers: {Change: currency@$plan1, Workspace: wt-1, Run: r2}}
  - expect: {pr: api_pr, verdict: isolation_failed, mentions: [wt-1]}
  - commit: {repo: web, branch: work, by: api-agent, trailers: {Change: currency@$plan1, Workspace: wt-2, Run: r2}}
  - expect: {pr: api_pr, verdict: checks_pending}
---
name: with a single owner, a second agent may not take a step
extends: _world.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["sequence:", "mode: single_owner\nsequence:"]}}
  - commit: {repo: web, branch: work, by: web-agent, write: {client/a.ts: x}, trailers: {Change: currency@$plan2}}
  - open: {repo: web, branch: work, as: second_agent, by: web-agent}
  - expect: {pr: second_agent, verdict: isolation_failed}
  - commit: {repo: web, branch: own, by: api-agent, write: {client/b.ts: x}, trailers: {Change: currency@$plan2}}
  - open: {repo: web, branch: own, as: owner, by: api-agent}
  - expect: {pr: owner, verdict: checks_pending}
---
name: a stranger's copy of a head is left out, and the last close takes the green away
extends: _ready.yml
events:
  - branch: {repo: api, name: copy, at: a1, fork: true, by: olga}
  - open: {repo: api, branch: copy, fork: true, as: copy, by: olga}
  - expect: {pr: api_pr, verdict: merge_ready}
  - close: {pr: copy}
  - close: {pr: api_pr}
  - expect: {at: a1, verdict: waiting}
  - reopen: {pr: api_pr}
  - expect: {pr: api_pr, verdict: merge_ready, comments: 1}
---
name: a green earned on another branch does not carry to a planned one
extends: _world.yml
events:
  - branch: {repo: api, name: scratch, at: api0}
  - commit: {repo: api, branch: fix, as: f1, by: hugo, write: {openapi/invoice.yml: x}}
  - open: {repo: api, branch: fix, into: scratch, as: harmless, by: hugo}
  - expect: {at: f1, verdict: ordinary}
  - open: {repo: api, branch: fix, as: real, by: hugo}
  - expect: {at: f1, verdict: unplanned}
  - comment: {pr: harmless, by: hugo, text: /recheck}
  - expect: {at: f1, verdict: unplanned}
  - close: {pr: real}
  - expect: {at: f1, verdict: ordinary}
  - close: {pr: harmless}
  - expect: {at: f1, verdict: waiting}
