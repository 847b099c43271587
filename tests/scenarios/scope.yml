name: scope is the whole diff, so a deletion drifts and its undoing does not
extends: _opened.yml
events:
  - commit: {repo: api, branch: work, as: a2, by: api-agent, delete: [README.md]}
  - commit: {repo: api, branch: work, by: api-agent, write: {openapi/invoice.yml: x}}
  - expect: {pr: api_pr, verdict: scope_drift, mentions: [README.md]}
  - commit: {repo: api, branch: work, by: api-agent, revert: a2}
  - expect: {pr: api_pr, verdict: checks_pending}
  - commit: {repo: api, branch: work, by: api-agent, rename: {src/invoice/total.py: lib/total.py}}
  - expect: {pr: api_pr, verdict: scope_drift, mentions: [lib/total.py]}
---
name: a mode change and a submodule are changes
extends: _opened.yml
events:
  - commit: {repo: api, branch: work, by: api-agent, executable: [src/auth/session.py]}
  - expect: {pr: api_pr, verdict: scope_drift, mentions: [src/auth/session.py]}
  - commit: {repo: api, branch: work, from: a1, by: api-agent, submodule: {vendor/web: web0}}
  - expect: {pr: api_pr, verdict: scope_drift, mentions: [vendor/web], omits: [src/auth/session.py]}
---
name: a grant is never wider than it reads
extends: _opened.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: [src/invoice, "src/invoice, docs/*"]}}
  - commit: {repo: api, branch: work, as: a2, by: api-agent, write: {docs/a.md: x}, trailers: {Change: currency@$plan2}}
  - expect: {pr: api_pr, verdict: checks_pending}
  - commit: {repo: api, branch: work, by: api-agent, write: {docs/a/b.md: x, vendor/openapi/c.yml: x, OpenAPI/d.yml: x}}
  - expect: {pr: api_pr, verdict: scope_drift, mentions: [docs/a/b.md, vendor/openapi/c.yml, OpenAPI/d.yml]}
---
name: a bare name that matches nothing asks for an area
extends: _opened.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: [src/invoice, invoice-handler]}}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan2}}
  - expect: {pr: api_pr, verdict: scope_drift, mentions: [invoice-handler, "areas:"]}
  - commit: {repo: plans, as: plan3, replace: {changes/currency.yml: ["sequence:", "areas: {invoice-handler: [src/invoice/]}\nsequence:"]}}
  - expect: {pr: api_pr, verdict: stale_plan}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan3}}
  - expect: {pr: api_pr, verdict: checks_pending}
---
name: forbidden and protected paths drift inside an owned folder
extends: _opened.yml
events:
  - commit: {repo: plans, as: plan2, write: {headbound.yml: "protected: ['*.lock']\n"}, replace: {changes/currency.yml: ["checks: [build, unit]", "checks: [build, unit]\n    forbidden: [migrations/]"]}}
  - commit: {repo: api, branch: work, as: a2, by: api-agent, trailers: {Change: currency@$plan2}}
  - expect: {pr: api_pr, verdict: checks_pending}
  - commit: {repo: api, branch: work, by: api-agent, write: {src/invoice/migrations/1.sql: x, src/invoice/deps.lock: x}}
  - expect: {pr: api_pr, verdict: scope_drift, mentions: [src/invoice/migrations/1.sql, src/invoice/deps.lock]}
---
name: nothing in a gated repository configures the gate
extends: _opened.yml
events:
  - commit: {repo: api, write: {headbound.yml: "approvals: 0\n", .github/headbound.yml: "approvals: 0\n"}}
  - commit: {repo: api, branch: work, as: a2, by: api-agent, merge: main}
  - check: {at: a2, name: [build, unit, provider-contract]}
  - expect: {pr: api_pr, verdict: review_pending}
---
name: a generated file makes its generator's check required
extends: _opened.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["checks: [build, unit]", "checks: [build, unit]\n    generated: {openapi/gen/: codegen}"]}}
  - commit: {repo: api, branch: work, as: a2, by: api-agent, trailers: {Change: currency@$plan2}}
  - check: {at: a2, name: [build, unit]}
  - expect: {pr: api_pr, verdict: review_pending}
  - commit: {repo: api, branch: work, as: a3, by: api-agent, write: {openapi/gen/client.py: x}}
  - check: {at: a3, name: [build, unit]}
  - expect: {pr: api_pr, verdict: checks_pending, mentions: [codegen]}
  - check: {at: a3, name: codegen}
  - expect: {pr: api_pr, verdict: review_pending}
---
name: a copy of the contract must be the same blob as the original
extends: _world.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: [rev-7, "$api0\ncontract:\n  repo: api\n  paths: [openapi/]\n  copies: {web: {client/invoice.yml: openapi/invoice.yml}}"]}}
  - commit: {repo: web, branch: work, by: web-agent, write: {client/form.ts: x}, trailers: {Change: currency@$plan2}}
  - open: {repo: web, branch: work, as: web_pr, by: web-agent}
  - expect: {pr: web_pr, verdict: scope_drift, mentions: [client/invoice.yml]}
  - commit: {repo: web, branch: work, by: web-agent, write: {client/invoice.yml: "version: 1\n"}}
  - expect: {pr: web_pr, verdict: checks_pending}
  - commit: {repo: web, branch: work, by: web-agent, write: {client/invoice.yml: "version: 1 \n"}}
  - expect: {pr: web_pr, verdict: scope_drift, mentions: [client/invoice.yml, openapi/invoice.yml]}
  - commit: {repo: plans, as: plan3, replace: {changes/currency.yml: ["contract_revision: $api0", "contract_revision: $web0"]}}
  - commit: {repo: web, branch: work, by: web-agent, trailers: {Change: currency@$plan3}}
  - expect: {pr: web_pr, verdict: invalid_plan}
---
name: the decision log reaches the pull requests that touch its artifact
extends: _ready.yml
public: [api, plans]  # so that no brief, which has the whole log, is folded in
events:
  - commit:
      repo: plans
      write:
        changes/currency.decisions.yml: |
          - {decision: Totals are in minor units, evidence: rounding, affected_artifact: src/invoice/total.py, rejected_alternative: floats, invalidate_when: never}
          - {decision: Sessions stay short, evidence: audit, affected_artifact: src/auth/, rejected_alternative: none, invalidate_when: never}
  - expect: {pr: api_pr, verdict: merge_ready, mentions: [Totals are in minor units], omits: [Sessions stay short]}
---
name: under paths freshness, only commits to owned paths make a head stale
extends: _opened.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["checks: [build, unit]", "checks: [build, unit]\n    freshness: paths"]}}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan2}}
  - commit: {repo: api, by: hugo, write: {README.md: newer}}
  - expect: {pr: api_pr, verdict: checks_pending}
  - commit: {repo: api, as: api2, by: hugo, rename: {openapi/invoice.yml: attic/invoice.yml}}
  - expect: {pr: api_pr, verdict: stale_base, mentions: [$api2.short]}
---
name: under loose freshness, a head needs only the plan's base
extends: _opened.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["checks: [build, unit]", "checks: [build, unit]\n    freshness: loose"]}}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan2}}
  - commit: {repo: api, as: api1, by: hugo, write: {openapi/invoice.yml: newer}}
  - expect: {pr: api_pr, verdict: checks_pending}
  - commit: {repo: plans, as: plan3, replace: {changes/currency.yml: [$api0.short, $api1.short]}}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan3}}
  - expect: {pr: api_pr, verdict: stale_base, mentions: [$api1.short]}
  - commit: {repo: api, branch: work, by: api-agent, merge: main}
  - expect: {pr: api_pr, verdict: checks_pending}
---
name: a step may target a release branch
extends: _opened.yml
events:
  - branch: {repo: api, name: release/2, at: api0}
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["checks: [build, unit]", "checks: [build, unit]\n    branch: release/2"]}}
  - commit: {repo: api, branch: work, by: api-agent, trailers: {Change: currency@$plan2}}
  - expect: {pr: api_pr, verdict: stale_base, mentions: [release/2]}
  - edit: {pr: api_pr, into: release/2}
  - commit: {repo: api, by: hugo, write: {README.md: newer}}
  - expect: {pr: api_pr, verdict: checks_pending}
