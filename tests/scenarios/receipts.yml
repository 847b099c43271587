name: a receipt counts only for the whole seam, this change and a trusted writer
extends: _seam.yml
events:
  - attest: {change: currency, proof: flow, contract_revision: rev-7, commits: {web-producer: w2}}
  - attest: {change: currency, proof: flow, contract_revision: rev-7, commits: &seam {api-compatible: a1, web-producer: w2}, by: web-agent}
  - attest: {change: other, proof: flow, contract_revision: rev-7, commits: *seam, at: plan2}
  - attest: {change: currency, proof: flow, contract_revision: rev-7, commits: *seam, at: w2}
  - expect: {pr: web_pr, verdict: outcome_unverified}
  - attest: {change: currency, proof: flow, contract_revision: rev-6, commits: *seam}
  - expect: {pr: web_pr, verdict: stale_evidence, mentions: [rev-6]}
  - attest: {change: currency, proof: flow, contract_revision: rev-7, commits: *seam}
  - expect: {pr: web_pr, verdict: out_of_sequence}
  - attest: {change: currency, proof: flow, contract_revision: rev-7, commits: *seam, result: failure}
  - expect: {pr: web_pr, verdict: outcome_failed}
---
name: a receipt survives the merge, edits of the plan and a lost database
extends: _seam.yml
events:
  - attest: {change: currency, proof: flow, contract_revision: rev-7, commits: {api-compatible: a1, web-producer: w2}}
  - merge: api_pr
  - expect: {pr: web_pr, verdict: merge_ready}
  - commit: {repo: plans, write: {README.md: plans}}
  - commit: {repo: plans, replace: {changes/currency.yml: ["sequence:", "# In landing order.\nsequence:"]}}
  - expect: {pr: web_pr, verdict: merge_ready}
  - restart: wipe
  - comment: {pr: web_pr, by: hugo, text: /recheck}
  - expect: {pr: web_pr, verdict: merge_ready}
---
name: a receipt that cannot be read is ignored and named
extends: _seam.yml
events:
  - check: {at: plan2, name: headbound receipt, text: '{"schema": 1, "change": "currency"'}
  - check: {at: plan2, name: headbound receipt, text: '{"schema": 2, "change": "currency", "proof": "flow", "contract_revision": "rev-7", "commits": {"api-compatible": "$a1", "web-producer": "$w2"}}'}
  - expect: {pr: web_pr, verdict: outcome_unverified, mentions: [malformed, schema 2]}
---
name: the policy can trust a step's repository for receipts
extends: _seam.yml
events:
  - commit: {repo: plans, write: {headbound.yml: "receipts_from: [web]\n"}}
  - attest: {change: currency, proof: flow, contract_revision: rev-7, commits: {api-compatible: a1, web-producer: w2}}
  - expect: {pr: web_pr, verdict: outcome_unverified}
  - attest: {change: currency, proof: flow, contract_revision: rev-7, commits: {api-compatible: a1, web-producer: w2}, at: w2}
  - expect: {pr: web_pr, verdict: out_of_sequence}
---
name: a moved step makes stale only the receipts that name it
extends: _both.yml
events:
  - commit: {repo: web, branch: work, as: w2, by: web-agent}
  - check: {at: w2, name: bundle}
  - review: {pr: web_pr, by: rita}
  - attest: {change: currency, proof: consumer-contract, contract_revision: rev-7, commits: {api-compatible: a1, web-producer: w2}}
  - expect: {pr: web_pr, verdict: out_of_sequence}
  - commit: {repo: api, branch: work, by: api-agent}
  - expect: {pr: web_pr, verdict: stale_evidence}
  - attest: {change: currency, proof: consumer-contract, contract_revision: rev-7, commits: {web-producer: w2}}
  - commit: {repo: api, branch: work, by: api-agent}
  - expect: {pr: web_pr, verdict: out_of_sequence}
---
name: the seam pipeline is dispatched once for each verified combination
extends: _both.yml
settings: {dispatch_workflow: seam.yml}
events:
  - commit: {repo: plans, as: plan2, write: {.github/workflows/seam.yml: "on: workflow_dispatch\n"}, replace: {changes/currency.yml: ["[consumer-contract]", "[{name: flow, with: [api-compatible]}]"]}}
  - commit: {repo: web, branch: work, as: w2, by: web-agent, trailers: {Change: currency@$plan2}}
  - expect: {pr: web_pr, dispatches: 0}
  - check: {at: w2, name: bundle}
  - expect: {pr: web_pr, dispatches: 1}
  - commit: {repo: api, branch: work, as: a2, by: api-agent}
  - restart: keep
  - expect: {pr: web_pr, dispatches: 1}
  - check: {at: a2, name: [build, unit, provider-contract]}
  - comment: {pr: web_pr, by: hugo, text: /recheck}
  - expect: {pr: web_pr, dispatches: 2}
---
name: in the short form, the last step answers for the change's proofs
people: {cora: {teams: [billing-leads], access: admin}, rita: {}}
apps: [agent]
events:
  - commit: {repo: billing-api, as: api0, write: {openapi/invoice.yml: "1"}}
  - commit: {repo: billing-web, as: web0, write: {client/form.ts: "1"}}
  - commit:
      repo: plans
      as: plan1
      write:
        changes/invoice-currency-v2.yml: |
          change_id: invoice-currency-v2
          contract_revision: 3e81d07
          coordinator: billing-leads
          repositories:
            - {name: billing-api, owns: [openapi, invoice-handler], base: $api0.short}
            - {name: billing-web, owns: [client], base: $web0.short}
          sequence: [billing-api-compatible, billing-web-producer]
          remove_after: no-v1-traffic
          proof: [provider-contract, staging-invoice-flow]
  - commit: {repo: billing-api, branch: work, as: a1, by: agent, write: {openapi/invoice.yml: "2"}, trailers: {Change: invoice-currency-v2@$plan1}}
  - open: {repo: billing-api, branch: work, as: api_pr, by: agent}
  - review: {pr: api_pr, by: rita}
  - check: {at: a1, name: unit}
  - expect: {pr: api_pr, verdict: merge_ready}
  - check: {at: a1, name: provider-contract, result: failure}
  - expect: {pr: api_pr, verdict: outcome_failed}
  - check: {at: a1, name: provider-contract}
  - merge: api_pr
  - commit: {repo: billing-web, branch: work, as: w1, by: agent, write: {client/form.ts: "2"}, trailers: {Change: invoice-currency-v2@$plan1}}
  - open: {repo: billing-web, branch: work, as: web_pr, by: agent}
  - review: {pr: web_pr, by: rita}
  - check: {at: w1, name: bundle}
  - expect: {pr: web_pr, verdict: outcome_unverified, mentions: [staging-invoice-flow]}
  - attest: {change: invoice-currency-v2, proof: staging-invoice-flow, contract_revision: 3e81d07, commits: {billing-api-compatible: a1, billing-web-producer: w1}}
  - expect: {pr: web_pr, verdict: merge_ready}
---
name: the sweep finds a receipt, a re-run and a command that no webhook told
extends: _seam.yml
events:
  - merge: api_pr
  - attest: &r {change: currency, proof: flow, contract_revision: rev-7, commits: {api-compatible: a1, web-producer: w2}}
  - expect: {pr: web_pr, verdict: merge_ready}
  - webhooks: drop
  - attest: {<<: *r, result: failure}
  - clock: 1h
  - expect: {pr: web_pr, verdict: outcome_failed}
  - check: {at: w2, name: bundle, result: failure, rerun: true}
  - clock: 1h
  - expect: {pr: web_pr, verdict: checks_failed}
  - comment: {pr: web_pr, by: hugo, text: /wait @dana 9h why}
  - clock: 1h
  - expect: {pr: web_pr, verdict: waiting}
