name: the last pin of the newest commit that has one decides
extends: _opened.yml
events:
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@1234567}}
  - expect: {pr: api_pr, verdict: invalid_plan, mentions: ["1234567"]}
  - commit: {repo: api, branch: work, by: api-agent, message: "No pin here"}
  - expect: {pr: api_pr, verdict: invalid_plan}
  - commit: {repo: api, branch: work, by: api-agent, message: "Repin\n\nChange: currency@1234567\nChange: currency@$plan1"}
  - expect: {pr: api_pr, verdict: checks_pending}
  - commit: {repo: api, branch: work, by: api-agent, message: "Repin\n\nChange: currency@$plan1\nChange: currency@1234567"}
  - expect: {pr: api_pr, verdict: invalid_plan}
  - commit: {repo: api, branch: work, by: api-agent, message: "Repin\n\nCHANGE: currency@$plan1.short\nstep: api-compatible\n\nGenerated with an agent"}
  - expect: {pr: api_pr, verdict: checks_pending}
---
name: a pin that does not parse, or names what the plan lacks, is an invalid plan
extends: _opened.yml
events:
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency}}
  - expect: {pr: api_pr, verdict: invalid_plan}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@main}}
  - expect: {pr: api_pr, verdict: invalid_plan}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: curency@$plan1}}
  - expect: {pr: api_pr, verdict: invalid_plan, mentions: [curency, currency]}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan1, Step: web-producer}}
  - expect: {pr: api_pr, verdict: invalid_plan, mentions: [api-compatible]}
---
name: a subject line, prose and a Gerrit id are not pins
extends: _world.yml
events:
  - commit: {repo: api, branch: docs, by: hugo, write: {README.md: x}, message: "Change: currency@$plan1\n\nchange: bump timeout\nChange-Id: I8473b95934b5732ac55d26311a706c9c2bde9940"}
  - open: {repo: api, branch: docs, as: docs, by: hugo}
  - expect: {pr: docs, verdict: ordinary, comments: 0}
---
name: a short id is never read as a branch
extends: _opened.yml
events:
  - commit: {repo: plans, branch: wider, as: wider, by: api-agent, replace: {changes/currency.yml: [src/invoice, src]}}
  - branch: {repo: plans, name: $plan1.short, at: wider, by: api-agent}
  - commit: {repo: api, branch: work, by: api-agent, write: {src/auth/session.py: x}, trailers: {Change: currency@$plan1.short}}
  - expect: {pr: api_pr, verdict: scope_drift, mentions: [src/auth/session.py]}
  - branch: {repo: plans, name: abcdef0, at: plan1, by: api-agent}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@abcdef0}}
  - expect: {pr: api_pr, verdict: invalid_plan}
---
name: a plan in a fork resolves by its id and is still not trusted
extends: _opened.yml
events:
  - commit: {repo: plans, branch: main, fork: true, as: imposter, by: olga, replace: {changes/currency.yml: [src/invoice, src]}}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$imposter}}
  - expect: {pr: api_pr, verdict: invalid_plan}
---
name: a pin becomes valid when its plan merges, and invalid when history is rewritten
extends: _opened.yml
events:
  - commit: {repo: plans, branch: next, as: plan2, replace: {changes/currency.yml: [rev-7, rev-8]}}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan2}}
  - expect: {pr: api_pr, verdict: invalid_plan}
  - commit: {repo: plans, merge: next}
  - expect: {pr: api_pr, verdict: checks_pending}
  - commit: {repo: plans, from: plan1, message: Start again}
  - expect: {pr: api_pr, verdict: invalid_plan}
---
name: pins already on the default branch, and a merged step's pin in a backport, do not count
extends: _ready.yml
events:
  - branch: {repo: api, name: release, at: api0}
  - merge: {pr: api_pr, method: merge}
  - commit: {repo: api, branch: docs, by: hugo, write: {README.md: x}}
  - open: {repo: api, branch: docs, as: docs, by: hugo}
  - expect: {pr: docs, verdict: ordinary, comments: 0}
  - open: {repo: api, branch: docs, into: release, as: catch_up, by: hugo}
  - expect: {pr: catch_up, verdict: ordinary}
  - commit: {repo: api, branch: backport, from: release, by: hugo, write: {src/invoice/total.py: "TOTAL = 2\n"}, trailers: {Change: currency@$plan1, Step: api-compatible}}
  - open: {repo: api, branch: backport, into: release, as: backport, by: hugo}
  - expect: {pr: backport, verdict: ordinary}
---
name: a repository with several steps needs the Step trailer
extends: _opened.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["[consumer-contract]", "[consumer-contract]\n  - name: api-strict"]}}
  - expect: {pr: api_pr, verdict: checks_pending}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan2}}
  - expect: {pr: api_pr, verdict: invalid_plan, mentions: [api-compatible, api-strict]}
---
name: a team or a base that cannot be resolved
extends: _opened.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["coordinator: leads", "coordinator: nobody-here"]}}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan2}}
  - expect: {pr: api_pr, verdict: invalid_plan, mentions: [nobody-here]}
  - commit: {repo: plans, as: plan3, from: plan1, replace: {changes/currency.yml: [$api0.short, "0412345"]}}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan3}}
  - expect: {pr: api_pr, verdict: invalid_plan, mentions: ["0412345"]}
---
name: a plan that moves and moves back leaves the pin standing
extends: _ready.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["[build, unit]", "[build, unit, audit]"]}}
  - expect: {pr: api_pr, verdict: stale_plan, mentions: [audit]}
  - commit: {repo: plans, revert: plan2}
  - expect: {pr: api_pr, verdict: merge_ready}
  - commit: {repo: plans, replace: {changes/currency.yml: ["[build, unit]", "[unit, build]  # reordered"]}}
  - commit: {repo: plans, rename: {changes/currency.yml: changes/currency.yaml}}
  - expect: {pr: api_pr, verdict: merge_ready}
---
name: a hosted agent's pull request is pinned by a person, and only later evidence counts
extends: _world.yml
events:
  - commit: {repo: api, branch: work, as: a1, by: api-agent, write: {src/invoice/total.py: x}}
  - open: {repo: api, branch: work, as: api_pr, by: api-agent}
  - check: {at: a1, name: [build, unit, provider-contract]}
  - review: {pr: api_pr, by: rita}
  - comment: {pr: api_pr, by: api-agent, text: /pin currency@$plan1}
  - comment: {pr: api_pr, by: olga, text: /pin currency@$plan1}
  - expect: {pr: api_pr, verdict: unplanned}
  - comment: {pr: api_pr, by: hugo, text: /pin currency@$plan1.short api-compatible}
  - expect: {pr: api_pr, verdict: stale_evidence}
  - check: {at: a1, name: [build, unit, provider-contract]}
  - expect: {pr: api_pr, verdict: stale_evidence, mentions: [rita]}
  - review: {pr: api_pr, by: rita}
  - expect: {pr: api_pr, verdict: merge_ready}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@1234567}}
  - expect: {pr: api_pr, verdict: invalid_plan}
