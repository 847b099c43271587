name: the train lands the steps in order, waiting for the deployment across a restart
extends: _both.yml
settings: {train: true}
events:
  - deploy: api0
  - comment: {pr: web_pr, by: hugo, as: not_coordinator, text: /land}
  - expect: {comment: not_coordinator, replies: 1}
  - expect: {pr: api_pr, merged: false}
  - comment: {pr: web_pr, by: cora, text: /land}
  - expect: {pr: api_pr, merged: true}
  - restart: keep
  - clock: 10m
  - expect: {pr: web_pr, verdict: out_of_sequence, merged: false}
  - deploy: api_pr
  - expect: {pr: web_pr, merged: true}
---
name: the train stops when a head moves, or when it is told to
extends: _both.yml
settings: {train: true}
events:
  - deploy: api0
  - comment: {pr: web_pr, by: cora, text: /land}
  - commit: {repo: web, branch: work, as: w2, by: web-agent}
  - check: {at: w2, name: [bundle, consumer-contract]}
  - review: {pr: web_pr, by: rita}
  - deploy: api_pr
  - expect: {pr: web_pr, verdict: merge_ready, merged: false}
  - deploy: api0
  - comment: {pr: web_pr, by: cora, text: /land}
  - comment: {pr: web_pr, by: cora, text: /land stop}
  - deploy: api_pr
  - expect: {pr: web_pr, verdict: merge_ready, merged: false}
---
name: the train uses the merge queue where there is one
extends: _both.yml
settings: {train: true}
events:
  - repository: {repo: api, merge_queue: true}
  - comment: {pr: api_pr, by: cora, text: /land}
  - expect: {pr: api_pr, queued: true, merged: false, as: group}
  - expect: {pr: web_pr, merged: false}
  - check: {at: group, name: [build, unit, provider-contract]}
  - expect: {pr: api_pr, merged: true}
  - expect: {pr: web_pr, merged: true}
---
name: a lost database does not start an old train on new heads
extends: _both.yml
settings: {train: true}
events:
  - deploy: api0
  - comment: {pr: web_pr, by: cora, text: /land}
  - commit: {repo: web, branch: work, as: w2, by: web-agent}
  - check: {at: w2, name: [bundle, consumer-contract]}
  - review: {pr: web_pr, by: rita}
  - restart: wipe
  - deploy: api_pr
  - expect: {pr: web_pr, verdict: merge_ready, merged: false}
