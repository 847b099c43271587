name: only a successful deployment by someone who is not an agent counts
extends: _both.yml
events:
  - deploy: api0
  - merge: {pr: api_pr, as: api1}
  - deploy: {at: api1, by: api-agent}
  - deploy: {at: api1, result: in_progress}
  - deploy: {at: api1, result: failure}
  - deploy: a1
  - expect: {pr: web_pr, verdict: out_of_sequence}
  - commit: {repo: api, as: api2, by: hugo, write: {README.md: newer}}
  - deploy: {at: api2, by: hugo}
  - expect: {pr: web_pr, verdict: merge_ready}
  - deploy: {at: api0, result: failure}
  - deploy: {at: api0, environment: staging}
  - expect: {pr: web_pr, verdict: merge_ready}
---
name: where nothing deploys, the comment says so, until something does
extends: _green.yml
events:
  - expect: {pr: web_pr, mentions: [deployment was verified]}
  - deploy: api0
  - expect: {pr: web_pr, verdict: out_of_sequence}
---
name: a library is done when it merges, and an empty `after` waits for nothing
extends: _both.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["name: web-producer", "name: web-producer\n    after: []"]}}
  - commit: {repo: web, branch: work, as: w2, by: web-agent, trailers: {Change: currency@$plan2}}
  - check: {at: w2, name: [bundle, consumer-contract]}
  - review: {pr: web_pr, by: rita}
  - expect: {pr: web_pr, verdict: merge_ready}
  - commit: {repo: plans, as: plan3, revert: plan2}
  - commit: {repo: plans, as: plan4, replace: {changes/currency.yml: ["name: api-compatible", "name: api-compatible\n    environment: none"]}}
  - commit: {repo: web, branch: work, as: w3, by: web-agent, trailers: {Change: currency@$plan4}}
  - check: {at: w3, name: [bundle, consumer-contract]}
  - review: {pr: web_pr, by: rita}
  - deploy: api0
  - expect: {pr: web_pr, verdict: out_of_sequence}
  - merge: api_pr
  - expect: {pr: web_pr, verdict: merge_ready}
---
name: a step is observed by its receipt, and a rollback takes that back
extends: _green.yml
events:
  - commit: {repo: plans, replace: {changes/currency.yml: ["name: api-compatible", "name: api-compatible\n    observe: error-rate"]}}
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["name: web-producer", "name: web-producer\n    after: {step: api-compatible, state: observed}"]}}
  - commit: {repo: web, branch: work, as: w2, by: web-agent, trailers: {Change: currency@$plan2}}
  - check: {at: w2, name: [bundle, consumer-contract]}
  - review: {pr: web_pr, by: rita}
  - deploy: api1
  - expect: {pr: web_pr, verdict: out_of_sequence, mentions: [error-rate]}
  - attest: {change: currency, proof: error-rate, contract_revision: rev-7, commits: {api-compatible: a1}}
  - expect: {pr: web_pr, verdict: merge_ready}
  - deploy: api0
  - expect: {pr: web_pr, verdict: out_of_sequence}
---
name: reverting a revert restores the step, with or without a database
extends: _green.yml
events:
  - commit: {repo: api, as: undo, by: hugo, revert: api1}
  - restart: wipe
  - expect: {pr: web_pr, verdict: out_of_sequence, mentions: [$undo.short]}
  - commit: {repo: api, by: hugo, revert: undo}
  - expect: {pr: web_pr, verdict: merge_ready}
---
name: the Revert button takes a step back once its pull request merges
extends: _green.yml
events:
  - revert: {pr: api_pr, as: undo, by: hugo}
  - expect: {pr: undo, verdict: ordinary}
  - expect: {pr: web_pr, verdict: merge_ready}
  - merge: undo
  - expect: {pr: web_pr, verdict: out_of_sequence}
  - revert: {pr: undo, as: redo, by: hugo}
  - merge: redo
  - expect: {pr: web_pr, verdict: merge_ready}
---
name: a merge that is forced off its branch no longer counts
extends: _green.yml
events:
  - branch: {repo: api, name: main, at: api0}
  - expect: {pr: web_pr, verdict: out_of_sequence}
---
name: a rebase merge that bypassed the gate counts, and a merge elsewhere does not
extends: _both.yml
events:
  - branch: {repo: api, name: release, at: api0}
  - edit: {pr: api_pr, into: release}
  - merge: api_pr
  - expect: {pr: web_pr, verdict: out_of_sequence}
  - commit: {repo: api, branch: again, by: api-agent, write: {openapi/invoice.yml: x}, trailers: {Change: currency@$plan1}}
  - open: {repo: api, branch: again, as: again, by: api-agent}
  - merge: {pr: again, method: rebase}
  - delete_branch: {repo: api, name: again}
  - expect: {pr: web_pr, verdict: merge_ready, mentions: [bypass]}
  - restart: wipe
  - comment: {pr: web_pr, by: hugo, text: /recheck}
  - expect: {pr: web_pr, verdict: merge_ready}
---
name: a merged pull request that never held the step does not land it
extends: _both.yml
events:
  - commit: {repo: api, branch: squat, by: hugo, write: {openapi/a.yml: x}, trailers: {Change: currency@$plan1}}
  - open: {repo: api, branch: squat, as: squat, by: hugo}
  - merge: squat
  - expect: {pr: web_pr, verdict: out_of_sequence}
---
name: a follow-up fix becomes the step's commit once it merges
extends: _seam.yml
events:
  - attest: {change: currency, proof: flow, contract_revision: rev-7, commits: {api-compatible: a1, web-producer: w2}}
  - merge: api_pr
  - commit: {repo: api, branch: fix, as: f1, by: api-agent, write: {openapi/invoice.yml: x}, trailers: {Change: currency@$plan2}}
  - open: {repo: api, branch: fix, as: fix, by: api-agent}
  - expect: {pr: fix, verdict: checks_pending}
  - expect: {pr: web_pr, verdict: merge_ready}
  - check: {at: f1, name: [build, unit, provider-contract]}
  - review: {pr: fix, by: rita}
  - expect: {pr: fix, verdict: merge_ready}
  - merge: fix
  - expect: {pr: web_pr, verdict: stale_evidence, mentions: [$f1.short]}
---
name: a full wave holds the later step
extends: _world.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["sequence:", "wave: 1\nsequence:"]}}
  - commit: {repo: api, branch: work, by: api-agent, write: {openapi/a.yml: x}, trailers: {Change: currency@$plan2}}
  - open: {repo: api, branch: work, as: api_pr, by: api-agent}
  - commit: {repo: web, branch: work, by: web-agent, write: {client/a.ts: x}, trailers: {Change: currency@$plan2}}
  - open: {repo: web, branch: work, as: web_pr, by: web-agent}
  - expect: {pr: api_pr, verdict: checks_pending}
  - expect: {pr: web_pr, verdict: waiting, mentions: [api-compatible]}
  - merge: api_pr
  - expect: {pr: web_pr, verdict: checks_pending}
---
name: a closed or deleted change admits nothing
extends: _ready.yml
events:
  - commit: {repo: plans, as: closed, replace: {changes/currency.yml: ["sequence:", "closed: true\nsequence:"]}}
  - expect: {pr: api_pr, verdict: stale_plan, mentions: [closed]}
  - commit: {repo: plans, revert: closed}
  - expect: {pr: api_pr, verdict: merge_ready}
  - commit: {repo: plans, delete: [changes/currency.yml]}
  - expect: {pr: api_pr, verdict: stale_plan}
---
name: a change is finished when its last step is deployed
extends: _green.yml
events:
  - deploy: web0
  - merge: {pr: web_pr, as: web1}
  - commit: {repo: api, branch: fix, by: api-agent, write: {openapi/invoice.yml: x}, trailers: {Change: currency@$plan1}}
  - open: {repo: api, branch: fix, as: fix, by: api-agent}
  - expect: {pr: fix, verdict: checks_pending}
  - deploy: web1
  - expect: {pr: fix, verdict: stale_plan, mentions: [finished]}
---
name: cleanup restricts nobody, and needs a passing receipt later than the deployments
extends: _green.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["[consumer-contract]", "[consumer-contract]\n  - {name: api-cleanup, cleanup: true}\nremove_after: quiet"]}}
  - merge: {pr: web_pr, as: web1}
  - commit: {repo: api, branch: other, by: api-agent, write: {openapi/other.yml: x}}
  - open: {repo: api, branch: other, as: other, by: api-agent}
  - expect: {pr: other, verdict: ordinary}
  - commit: {repo: api, branch: cleanup, as: c1, by: api-agent, write: {openapi/invoice.yml: x}, trailers: {Change: currency@$plan2, Step: api-cleanup}}
  - open: {repo: api, branch: cleanup, as: cleanup, by: api-agent}
  - check: {at: c1, name: [build, unit]}
  - review: {pr: cleanup, by: rita}
  - deploy: api1
  - attest: &quiet {change: currency, proof: quiet, contract_revision: rev-7, commits: {api-compatible: a1, web-producer: w1}}
  - deploy: web1
  - expect: {pr: cleanup, verdict: out_of_sequence, mentions: [quiet]}
  - attest: {<<: *quiet, commits: {api-compatible: a1}}
  - attest: {<<: *quiet, result: failure}
  - expect: {pr: cleanup, verdict: out_of_sequence}
  - attest: *quiet
  - expect: {pr: cleanup, verdict: merge_ready}
  - deploy: api0
  - expect: {pr: cleanup, verdict: out_of_sequence}
---
name: a deployed revert holds the dependants until its own revert is deployed
extends: _green.yml
events:
  - commit: {repo: api, as: undo, by: hugo, revert: api1}
  - deploy: undo
  - commit: {repo: api, as: redo, by: hugo, revert: undo}
  - expect: {pr: web_pr, verdict: out_of_sequence}
  - deploy: redo
  - expect: {pr: web_pr, verdict: merge_ready}
---
name: a revert two steps back still holds a step
extends: _green.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["[consumer-contract]", "[consumer-contract]\n  - {name: api-strict}"]}}
  - merge: web_pr
  - commit: {repo: api, as: undo, by: hugo, revert: api1}
  - commit: {repo: api, branch: s, as: s1, by: api-agent, write: {openapi/q: x}, trailers: {Change: currency@$plan2, Step: api-strict}}
  - open: {repo: api, branch: s, as: s, by: api-agent}
  - check: {at: s1, name: [build, unit]}
  - review: {pr: s, by: rita}
  - expect: {pr: s, verdict: out_of_sequence}
