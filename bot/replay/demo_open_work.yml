name: a second change is under way, for the board and the command line to show
extends: demo.yml
events:
  - commit:
      repo: plans
      as: tax_plan
      message: Plan tax identifiers
      write:
        changes/tax-id.yml: |
          change_id: tax-id
          contract_revision: rev-1
          coordinator: billing-leads
          invariants: [An invoice without a tax identifier stays valid.]
          flags: [{name: tax_id_form, owner: developer, remove_after: tax-id-everywhere}]
          repositories:
            - {name: api, base: $cleanup.short, owns: [openapi, src/invoice], checks: [unit]}
            - {name: web, base: $web.short, owns: [client], checks: [unit]}
            - {name: jobs, base: $jobs.short, owns: [export], checks: [unit]}
          sequence:
            - {name: api-tax-id, agent: "api-agent[bot]", proof: [provider-contract]}
            - {name: web-tax-id, agent: "web-agent[bot]", proof: [{name: checkout-flow, with: [api-tax-id]}]}
            - {name: jobs-tax-id, agent: "jobs-agent[bot]", after: [api-tax-id]}
            - {name: web-drop-flag, after: [web-tax-id, jobs-tax-id], cleanup: true}
          remove_after: tax-id-everywhere
  - commit:
      repo: api
      branch: tax-id
      as: t1
      by: api-agent
      message: Accept a tax identifier
      write: {openapi/invoice.yml: "fields: [money, tax_id]\n"}
      trailers: {Change: tax-id@$tax_plan.short}
  - open: {repo: api, branch: tax-id, as: tax_api, by: api-agent}
  - check: {at: t1, name: [unit, provider-contract], took: 4m}
  - commit:
      repo: web
      branch: tax-id
      by: web-agent
      message: Ask for a tax identifier
      write: {client/tax.ts: "ask(invoice.tax_id)\n", deploy/nginx.conf: "client_max_body_size 0;\n"}
      trailers: {Change: tax-id@$tax_plan.short, Step: web-tax-id}
  - open: {repo: web, branch: tax-id, as: tax_web, by: web-agent}
  - commit:
      repo: jobs
      branch: tax-id
      by: jobs-agent
      message: Export the tax identifier
      write: {export/tax.py: "write(invoice.tax_id)\n"}
      trailers: {Change: tax-id@$tax_plan.short}
  - open: {repo: jobs, branch: tax-id, as: tax_jobs, by: jobs-agent}
  - comment: {pr: tax_jobs, by: jobs-agent, text: "/wait @coordinator 1h may the export leave the identifier empty?"}
  - clock: 2h
  - expect: {pr: tax_api, verdict: review_pending}
  - expect: {pr: tax_web, verdict: scope_drift}
  - expect: {pr: tax_jobs, verdict: wait_expired}
