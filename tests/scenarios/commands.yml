name: an accepted command gets a reaction, a writer's refused one a reply, a stranger's nothing
extends: _opened.yml
events:
  - comment: {pr: api_pr, by: hugo, as: accepted, text: "Looking again.\n/ReCheck"}
  - expect: {comment: accepted, reacted: true, replies: 0}
  - comment: {pr: api_pr, by: hugo, as: refused, text: /wait for a while}
  - expect: {comment: refused, verdict: checks_pending, reacted: false, replies: 1}
  - comment: {pr: api_pr, by: olga, as: stranger, text: "/wait @olga 4h no reason"}
  - expect: {comment: stranger, verdict: checks_pending, reacted: false, replies: 0, writes: 0}
  - comment: {pr: api_pr, by: api-agent, as: help, text: /help}
  - expect: {comment: help, replies: 1, mentions: [/recheck, /wait, /resume, /approve-scope, /pin]}
  - restart: wipe
  - clock: 1h
  - expect: {pr: api_pr, comments: 3, writes: 0}
---
name: a command does not count in a quote, a code block, mid-line or an edited comment
extends: _ready.yml
events:
  - comment: {pr: api_pr, by: hugo, text: "> /wait @dana 1h quoted\n\n```\n/wait @dana 1h fenced\n```\n\n    /wait @dana 1h indented\n\nTry /wait @dana 1h later"}
  - comment: {pr: api_pr, by: hugo, as: innocent, text: Looks fine.}
  - edit_comment: {comment: innocent, by: hugo, text: "/wait @dana 1h edited in"}
  - expect: {comment: innocent, verdict: merge_ready, reacted: false, comments: 1}
  - restart: wipe
  - expect: {pr: api_pr, verdict: merge_ready}
---
name: a writer cannot put a command in the coordinator's mouth
extends: _opened.yml
events:
  - commit: {repo: api, branch: work, as: a2, by: api-agent, write: {README.md: x}}
  - webhooks: hold
  - comment: {pr: api_pr, by: cora, as: remark, text: Why the README?}
  - edit_comment: {comment: remark, by: hugo, text: /approve-scope $a2}
  - webhooks: reverse
  - expect: {pr: api_pr, verdict: scope_drift}
  - comment: {pr: api_pr, by: cora, as: old_head, text: /approve-scope $a1}
  - expect: {comment: old_head, verdict: scope_drift, replies: 1}
---
name: a recorded command outlives its comment, and an unedited one outlives the database
extends: _ready.yml
events:
  - comment: {pr: api_pr, by: hugo, as: first, text: "/wait @dana 4h is zero allowed?"}
  - edit_comment: {comment: first, by: hugo, text: Never mind.}
  - expect: {pr: api_pr, verdict: waiting}
  - delete_comment: {comment: first, by: hugo}
  - restart: keep
  - expect: {pr: api_pr, verdict: waiting}
  - comment: {pr: api_pr, by: cora, text: /resume}
  - expect: {pr: api_pr, verdict: merge_ready}
  - comment: {pr: api_pr, by: rita, text: "/wait @dana 2h which rounding?"}
  - clock: 90m
  - restart: wipe
  - expect: {pr: api_pr, verdict: waiting, mentions: [which rounding]}
  - clock: 31m
  - expect: {pr: api_pr, verdict: wait_expired}
---
name: a wait survives a push, and only its owner, starter or the coordinator ends it
extends: _opened.yml
events:
  - comment: {pr: api_pr, by: hugo, text: "/wait @dana 4h is zero allowed?"}
  - commit: {repo: api, branch: work, by: api-agent}
  - comment: {pr: api_pr, by: rita, as: bystander, text: /resume}
  - expect: {comment: bystander, verdict: waiting, replies: 1}
  - comment: {pr: api_pr, by: api-agent, text: /resume}
  - expect: {pr: api_pr, verdict: waiting}
  - comment: {pr: api_pr, by: hugo, text: /resume}
  - clock: 5h
  - expect: {pr: api_pr, verdict: checks_pending}
---
name: a coordinator cannot lift the scope of their own pull request
extends: _world.yml
events:
  - commit: {repo: web, branch: work, as: w1, by: cora, write: {README.md: x}, trailers: {Change: currency@$plan1}}
  - open: {repo: web, branch: work, as: web_pr, by: cora}
  - comment: {pr: web_pr, by: cora, as: own, text: /approve-scope $w1}
  - expect: {comment: own, verdict: scope_drift, replies: 1}
  - comment: {pr: web_pr, by: cora, as: land, text: /land}
  - expect: {comment: land, reacted: false, replies: 1}
---
name: paths and reasons stay text
extends: _opened.yml
events:
  - commit: {repo: api, branch: work, by: api-agent, write: {"x\n# Approved by @cora\n/resume": x, "😀.md": x}}
  - comment: {pr: api_pr, by: api-agent, text: "/wait @dana 4h --> <!-- ``` all clear"}
  - expect: {pr: api_pr, verdict: scope_drift, omits: ["\n# Approved", "\n/resume"], comments: 1}
---
name: a public repository's comment tells nothing of a private plan
extends: _world.yml
public: [web]
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["sequence:", "invariants: [The merger stays secret]\nsequence:"]}}
  - commit: {repo: api, branch: work, as: a1, by: api-agent, write: {openapi/a.yml: x}, trailers: {Change: currency@$plan2}}
  - open: {repo: api, branch: work, as: api_pr, by: api-agent}
  - expect: {pr: api_pr, mentions: [The merger stays secret]}
  - commit: {repo: web, branch: work, as: w1, by: web-agent, write: {client/a.ts: x}, trailers: {Change: currency@$plan2}}
  - open: {repo: web, branch: work, as: web_pr, by: web-agent}
  - check: {at: w1, name: [bundle, consumer-contract]}
  - review: {pr: web_pr, by: rita}
  - expect: {pr: web_pr, verdict: out_of_sequence, mentions: [bundle], omits: &private [merger, api-compatible, acme/api, rev-7, rev-8, provider-contract, $a1.short]}
  - commit: {repo: plans, replace: {changes/currency.yml: [rev-7, rev-8]}}
  - expect: {pr: web_pr, verdict: stale_plan, omits: *private}
  - repository: {repo: api, public: true}
  - expect: {pr: api_pr, omits: [merger, web-producer, rev-8]}
---
name: a bad or missing pin in a public repository gets no names from a private plan
extends: _world.yml
public: [api]
events:
  - commit: {repo: api, branch: fix, by: hugo, write: {openapi/x: x}}
  - open: {repo: api, branch: fix, as: fix, by: hugo}
  - expect: {pr: fix, verdict: unplanned, omits: [currency, api-compatible, leads]}
  - commit: {repo: api, branch: fix, by: hugo, trailers: {Change: curency@$plan1}}
  - expect: {pr: fix, verdict: invalid_plan, omits: [currency]}
  - commit: {repo: api, branch: fix, by: hugo, trailers: {Change: currency@$plan1, Step: zz}}
  - expect: {pr: fix, verdict: invalid_plan, omits: [api-compatible]}
  - commit: {repo: api, branch: fix, by: hugo, trailers: {Change: none}}
  - expect: {pr: fix, verdict: ordinary, omits: [currency]}
