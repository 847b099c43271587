name: a merge group answers for its pull request, and its evidence is missing, never stale
extends: _ready.yml
events:
  - enqueue: {pr: api_pr, as: group}
  - expect: {at: group, verdict: checks_pending}
  - check: {at: group, name: [build, unit, provider-contract]}
  - expect: {at: group, verdict: merge_ready}
  - review: {pr: api_pr, by: hugo, state: changes_requested}
  - expect: {at: group, verdict: review_blocked}
  - review: {pr: api_pr, by: hugo}
  - check: {at: group, name: unit, result: failure}
  - expect: {at: group, verdict: checks_failed}
  - expect: {pr: api_pr, verdict: merge_ready}
---
name: the last group of a batch answers for those before it
extends: _ready.yml
events:
  - commit: {repo: api, branch: docs, by: hugo, write: {README.md: x}}
  - open: {repo: api, branch: docs, as: docs, by: hugo}
  - enqueue: {pr: api_pr, as: first}
  - enqueue: {pr: docs, as: second}
  - check: {at: first, name: [build, unit, provider-contract]}
  - expect: {at: second, verdict: checks_pending}
  - check: {at: second, name: [build, unit, provider-contract]}
  - expect: {at: second, verdict: merge_ready}
  - dismiss: {pr: api_pr, reviewer: rita}
  - expect: {at: second, verdict: review_pending}
  - dequeue: api_pr
  - expect: {pr: docs, queued: true, as: rebuilt}
  - expect: {at: rebuilt, verdict: ordinary}
---
name: a queue merges a green group although its pull request is behind
extends: _both.yml
events:
  - repository: {repo: api, merge_queue: true}
  - commit: {repo: api, by: hugo, write: {README.md: newer}}
  - enqueue: {pr: api_pr, as: group}
  - check: {at: group, name: [build, unit]}
  - expect: {pr: api_pr, merged: false}
  - check: {at: group, name: provider-contract}
  - expect: {pr: api_pr, merged: true}
  - expect: {pr: web_pr, verdict: merge_ready, omits: [bypassed]}
---
name: a receipt for the head counts in its merge group, which the sweep finds
extends: _opened.yml
events:
  - check: {at: a1, name: [build, unit]}
  - review: {pr: api_pr, by: rita}
  - attest: {change: currency, proof: provider-contract, contract_revision: rev-7, commits: {api-compatible: a1}}
  - webhooks: drop
  - enqueue: {pr: api_pr, as: group}
  - check: {at: group, name: [build, unit]}
  - clock: 1h
  - expect: {at: group, verdict: merge_ready}
