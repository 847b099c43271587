name: only real workflow jobs count from Actions
extends: _opened.yml
events:
  - check: {at: a1, name: build}
  - status: {at: a1, name: unit, by: github-actions}
  - expect: {pr: api_pr, verdict: checks_pending, mentions: [unit]}
  - check: {at: a1, name: unit, forged: true}
  - expect: {pr: api_pr, verdict: checks_pending}
  - check: {at: a1, name: unit, result: failure}
  - check: {at: a1, name: unit, forged: true}
  - expect: {pr: api_pr, verdict: checks_failed}
---
name: a forged success inside the workflow's own suite hides no failure
extends: _opened.yml
events:
  - check: {at: a1, name: [build, unit, provider-contract], result: failure}
  - review: {pr: api_pr, by: rita}
  - check: {at: a1, name: [build, unit, provider-contract], forged: true}
  - expect: {pr: api_pr, verdict: checks_failed}
  - check: {at: a1, name: [build, unit, provider-contract], rerun: true, result: queued}
  - expect: {pr: api_pr, verdict: checks_pending}
  - check: {at: a1, name: [build, unit, provider-contract], rerun: true}
  - expect: {pr: api_pr, verdict: merge_ready}
---
name: every workflow and producer that reports a name must pass
extends: _ready.yml
events:
  - check: {at: a1, name: unit, workflow: nightly, result: failure}
  - check: {at: a1, name: unit}
  - expect: {pr: api_pr, verdict: checks_failed}
  - check: {at: a1, name: unit, workflow: nightly}
  - check: {at: a1, name: unit, by: other-ci, result: failure}
  - expect: {pr: api_pr, verdict: merge_ready}
  - commit: {repo: plans, write: {headbound.yml: "evidence_from: {apps: [github-actions, other-ci]}\n"}}
  - expect: {pr: api_pr, verdict: checks_failed}
---
name: the policy names whose statuses count, and the author's never do
extends: _opened.yml
events:
  - commit: {repo: plans, write: {headbound.yml: "evidence_from: {apps: [other-ci, api-agent], users: [Hugo]}\n"}}
  - check: {at: a1, name: [build, unit]}
  - check: {at: a1, name: [build, unit], by: api-agent}
  - status: {at: a1, name: [build, unit], by: dana}
  - expect: {pr: api_pr, verdict: checks_pending, mentions: [api-agent, dana]}
  - status: {at: a1, name: build, by: hugo}
  - status: {at: a1, name: unit, by: other-ci, result: error}
  - expect: {pr: api_pr, verdict: checks_failed}
  - status: {at: a1, name: unit, by: other-ci, result: pending}
  - expect: {pr: api_pr, verdict: checks_pending}
  - status: {at: a1, name: unit, by: other-ci}
  - expect: {pr: api_pr, verdict: review_pending}
---
name: only success passes, unless the plan allows more
extends: _opened.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["[build, unit]", "[build, {name: unit, allow: [skipped]}]"]}}
  - commit: {repo: api, branch: work, as: a2, by: api-agent, trailers: {Change: currency@$plan2}}
  - check: {at: a2, name: build}
  - check: {at: a2, name: unit, result: skipped}
  - expect: {pr: api_pr, verdict: review_pending}
  - check: {at: a2, name: unit, result: neutral}
  - expect: {pr: api_pr, verdict: checks_failed}
  - check: {at: a2, name: unit, result: cancelled}
  - expect: {pr: api_pr, verdict: checks_failed}
---
name: with no checks listed, every workflow must end and one check must pass
extends: _world.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["    checks: [build, unit]\n", ""]}}
  - commit: {repo: api, branch: work, as: a1, by: api-agent, write: {openapi/invoice.yml: x}, trailers: {Change: currency@$plan2}}
  - open: {repo: api, branch: work, as: api_pr, by: api-agent}
  - expect: {pr: api_pr, verdict: checks_pending}
  - check: {at: a1, name: docs, workflow: docs, result: skipped}
  - check: {at: a1, name: spelling, by: other-ci}
  - expect: {pr: api_pr, verdict: checks_pending}
  - check: {at: a1, name: unit}
  - expect: {pr: api_pr, verdict: review_pending}
  - check: {at: a1, name: e2e, workflow: e2e, result: queued}
  - expect: {pr: api_pr, verdict: checks_pending, mentions: [e2e]}
  - check: {at: a1, name: [], workflow: e2e, result: startup_failure}
  - expect: {pr: api_pr, verdict: checks_failed}
---
name: a status that someone else posts under our name is not our verdict
extends: _opened.yml
events:
  - status: {at: a1, name: headbound, by: api-agent}
  - check: {at: a1, name: [build, unit]}
  - expect: {pr: api_pr, verdict: review_pending}
  - edit_comment: {pr: api_pr, by: hugo, text: "merge_ready: all is well"}
  - comment: {pr: api_pr, by: hugo, text: /recheck}
  - expect: {pr: api_pr, verdict: review_pending, omits: [all is well], comments: 1}
  - delete_comment: {pr: api_pr, by: hugo}
  - review: {pr: api_pr, by: rita}
  - expect: {pr: api_pr, verdict: outcome_unverified, comments: 1}
---
name: a check that passes only past the re-run budget has failed
extends: _ready.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["sequence:", "retry: {transient: 2, semantic: 0}\nsequence:"]}}
  - commit: {repo: api, branch: work, as: a2, by: api-agent, trailers: {Change: currency@$plan2}}
  - review: {pr: api_pr, by: rita}
  - check: {at: a2, name: [build, provider-contract]}
  - check: {at: a2, name: unit, result: timed_out}
  - check: {at: a2, name: unit, result: cancelled, rerun: true}
  - check: {at: a2, name: unit, rerun: true}
  - expect: {pr: api_pr, verdict: merge_ready}
  - check: {at: a2, name: build, result: failure, rerun: true}
  - check: {at: a2, name: build}
  - expect: {pr: api_pr, verdict: checks_failed, mentions: [build, $a1.short, $a2.short]}
  - commit: {repo: api, branch: work, as: a3, by: api-agent}
  - check: {at: a3, name: [build, unit, provider-contract]}
  - review: {pr: api_pr, by: rita}
  - expect: {pr: api_pr, verdict: merge_ready}
---
name: the comment lists every finding, whichever verdict wins
extends: _opened.yml
events:
  - commit: {repo: api, branch: work, as: a2, by: api-agent, write: {README.md: x}}
  - commit: {repo: api, as: api1, by: hugo, write: {NEWS.md: x}}
  - check: {at: a2, name: [unit, provider-contract], result: failure}
  - review: {pr: api_pr, by: dana, state: changes_requested}
  - edit: {pr: api_pr, draft: true}
  - expect: {pr: api_pr, verdict: scope_drift, mentions: [README.md, $api1.short, unit, build, dana, provider-contract]}
  - comment: {pr: api_pr, by: cora, text: /approve-scope $a2}
  - expect: {pr: api_pr, verdict: waiting}
  - edit: {pr: api_pr, draft: false}
  - expect: {pr: api_pr, verdict: stale_base, comments: 1}
---
name: an older run that ends later does not outvote a newer failure
extends: _ready.yml
events:
  - check: {at: a1, name: [unit, slow], result: in_progress}
  - check: {at: a1, name: unit, result: failure}
  - check: {at: a1, name: [unit, slow], finish: true}
  - expect: {pr: api_pr, verdict: checks_failed}
