name: whoever pushed the head cannot approve it, unless they only updated the branch
extends: _opened.yml
events:
  - commit: {repo: api, branch: work, as: a2, by: rita, write: {src/invoice/total.py: x}}
  - check: {at: a2, name: [build, unit, provider-contract]}
  - review: {pr: api_pr, by: rita}
  - expect: {pr: api_pr, verdict: review_pending}
  - restart: wipe
  - expect: {pr: api_pr, verdict: review_pending}
  - commit: {repo: api, by: dana, write: {README.md: newer}}
  - commit: {repo: api, branch: work, as: a3, by: hugo, merge: main}
  - check: {at: a3, name: [build, unit, provider-contract]}
  - review: {pr: api_pr, by: hugo}
  - expect: {pr: api_pr, verdict: merge_ready}
---
name: an edit hidden in a merge from the target is a push
extends: _opened.yml
events:
  - commit: {repo: api, by: dana, write: {README.md: newer}}
  - commit: {repo: api, branch: work, as: a2, by: hugo, merge: main, write: {src/invoice/total.py: hidden}}
  - check: {at: a2, name: [build, unit, provider-contract]}
  - review: {pr: api_pr, by: hugo}
  - expect: {pr: api_pr, verdict: review_pending}
---
name: updating the branch does not let its real pusher approve
extends: _opened.yml
events:
  - commit: {repo: api, branch: work, by: hugo, write: {src/invoice/total.py: x}}
  - commit: {repo: api, by: dana, write: {README.md: newer}}
  - commit: {repo: api, branch: work, as: a3, by: hugo, merge: main}
  - check: {at: a3, name: [build, unit, provider-contract]}
  - review: {pr: api_pr, by: hugo}
  - expect: {pr: api_pr, verdict: review_pending}
---
name: a reviewer's last vote counts, and a dismissal brings no earlier one back
extends: _ready.yml
events:
  - review: {pr: api_pr, by: rita, state: commented}
  - review: {pr: api_pr, by: olga, state: changes_requested}
  - review: {pr: api_pr, by: other-ci, state: commented}
  - expect: {pr: api_pr, verdict: merge_ready}
  - review: {pr: api_pr, by: rita, state: changes_requested}
  - review: {pr: api_pr, by: rita, state: commented}
  - expect: {pr: api_pr, verdict: review_blocked}
  - review: {pr: api_pr, by: rita, state: changes_requested}
  - dismiss: {pr: api_pr, reviewer: rita}
  - expect: {pr: api_pr, verdict: review_pending}
---
name: a request for changes outlives its commit
extends: _opened.yml
events:
  - review: {pr: api_pr, by: hugo, state: changes_requested}
  - commit: {repo: api, branch: work, as: a2, by: api-agent, write: {src/invoice/total.py: x}}
  - check: {at: a2, name: [build, unit, provider-contract]}
  - review: {pr: api_pr, by: rita}
  - expect: {pr: api_pr, verdict: review_blocked, mentions: [hugo]}
  - dismiss: {pr: api_pr, reviewer: hugo}
  - expect: {pr: api_pr, verdict: merge_ready}
---
name: two approvals need two people
extends: _opened.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["name: api-compatible", "name: api-compatible\n    approvals: 2"]}}
  - commit: {repo: api, branch: work, as: a2, by: api-agent, trailers: {Change: currency@$plan2}}
  - check: {at: a2, name: [build, unit, provider-contract]}
  - review: {pr: api_pr, by: rita}
  - review: {pr: api_pr, by: rita}
  - expect: {pr: api_pr, verdict: review_pending}
  - review: {pr: api_pr, by: hugo}
  - expect: {pr: api_pr, verdict: merge_ready}
---
name: a reviewer who loses access, or is deleted, loses the vote
extends: _ready.yml
events:
  - access: {who: rita, level: none}
  - expect: {pr: api_pr, verdict: review_pending}
  - review: {pr: api_pr, by: hugo}
  - expect: {pr: api_pr, verdict: merge_ready}
  - access: {who: hugo, level: read}
  - clock: 1h
  - expect: {pr: api_pr, verdict: review_pending}
  - review: {pr: api_pr, by: dana}
  - expect: {pr: api_pr, verdict: merge_ready}
  - delete_user: dana
  - expect: {pr: api_pr, verdict: review_pending}
---
name: a decision owner who leaves the team no longer decides
extends: _opened.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["sequence:", "decisions:\n  - {name: schema, owner: acme/Schema-Owners, paths: [openapi/]}\n  - {name: form, owner: hugo, repo: web, paths: [openapi/]}\nsequence:"]}}
  - commit: {repo: api, branch: work, as: a2, by: api-agent, delete: [openapi/invoice.yml], trailers: {Change: currency@$plan2}}
  - check: {at: a2, name: [build, unit, provider-contract]}
  - review: {pr: api_pr, by: dana}
  - expect: {pr: api_pr, verdict: merge_ready}
  - access: {who: dana, teams: []}
  - expect: {pr: api_pr, verdict: review_pending}
---
name: approvals and a lifted scope lapse when the target changes, even back again
extends: _opened.yml
events:
  - commit: {repo: api, branch: work, as: a2, by: api-agent, write: {README.md: x}}
  - check: {at: a2, name: [build, unit, provider-contract]}
  - review: {pr: api_pr, by: rita}
  - comment: {pr: api_pr, by: cora, text: /approve-scope $a2}
  - expect: {pr: api_pr, verdict: merge_ready}
  - branch: {repo: api, name: release, at: api0}
  - webhooks: drop
  - edit: {pr: api_pr, into: release}
  - webhooks: deliver
  - edit: {pr: api_pr, into: main}
  - expect: {pr: api_pr, verdict: scope_drift}
  - comment: {pr: api_pr, by: cora, text: /approve-scope $a2}
  - expect: {pr: api_pr, verdict: stale_evidence, mentions: [rita]}
---
name: an approval that GitHub moved stays stale with no webhook and no database
extends: _ready.yml
events:
  - webhooks: drop
  - commit: {repo: api, branch: work, as: a2, by: api-agent, moves_approvals: true, write: {src/invoice/total.py: x}}
  - check: {at: a2, name: [build, unit, provider-contract]}
  - webhooks: deliver
  - restart: wipe
  - expect: {pr: api_pr, verdict: stale_evidence, comments: 1}
  - review: {pr: api_pr, by: rita}
  - expect: {pr: api_pr, verdict: merge_ready}
---
name: an approval of one commit does not cover the head that a force-push restores
extends: _opened.yml
events:
  - check: {at: a1, name: [build, unit, provider-contract]}
  - commit: {repo: api, branch: work, by: api-agent, write: {src/invoice/total.py: harmless}}
  - review: {pr: api_pr, by: rita}
  - branch: {repo: api, name: work, at: a1, by: api-agent}
  - expect: {pr: api_pr, verdict: stale_evidence}
---
name: one person on a personal account works solo
org: sam
people: {sam: {}}
events:
  - commit: {repo: app, as: app0, write: {src/a.py: a}}
  - commit:
      repo: plans
      as: plan1
      write:
        changes/tidy.yml: |
          change_id: tidy
          contract_revision: rev-1
          coordinator: sam
          repositories: [{name: app, base: $app0, owns: [src]}]
          sequence: [app-tidy]
  - commit: {repo: app, branch: work, as: a1, write: {src/a.py: b, README.md: x}, trailers: {Change: tidy@$plan1}}
  - open: {repo: app, branch: work, as: app_pr}
  - check: {at: a1, name: unit}
  - comment: {pr: app_pr, as: own_scope, text: /approve-scope $a1}
  - expect: {comment: own_scope, verdict: scope_drift, reacted: false, replies: 1}
  - commit: {repo: plans, as: plan2, write: {headbound.yml: "solo: true\n"}}
  - commit: {repo: app, branch: work, as: a2, trailers: {Change: tidy@$plan2}}
  - check: {at: a2, name: unit}
  - comment: {pr: app_pr, text: /approve-scope $a2}
  - expect: {pr: app_pr, verdict: merge_ready, mentions: [else reviewed]}
