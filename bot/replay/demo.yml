name: three agents change three repositories
org: acme
people:
  coordinator: {teams: [billing-leads], access: admin}
  reviewer: {}
  developer: {}
apps: [api-agent, web-agent, jobs-agent]
settings: {train: true}
events:
  - say:
      title: The plan
      text: >
        Invoices are to carry a currency. One agent expands the API, two migrate the web client and the
        nightly jobs, and the old field goes last. The coordinator writes that down once, with the paths
        that each step owns and the evidence that it needs.
  - commit:
      repo: api
      as: api0
      write:
        openapi/invoice.yml: "fields: [amount]\n"
        src/invoice/total.py: "def total(lines):\n    return sum(lines)\n"
        src/auth/session.py: "TTL = 3600\n"
  - commit: {repo: web, as: web0, write: {client/invoice.ts: "show(invoice.amount)\n"}}
  - commit: {repo: jobs, as: jobs0, write: {export/invoices.py: "write(invoice.amount)\n"}}
  - deploy: api0
  - deploy: web0
  - deploy: jobs0
  - commit:
      repo: plans
      as: plan
      message: Plan invoice currencies
      write:
        changes/invoice-currency.yml: |
          change_id: invoice-currency
          contract_revision: rev-2
          coordinator: billing-leads
          repositories:
            - {name: api, base: $api0.short, owns: [openapi, src/invoice], checks: [unit]}
            - {name: web, base: $web0.short, owns: [client], checks: [unit]}
            - {name: jobs, base: $jobs0.short, owns: [export], checks: [unit]}
          sequence:
            - {name: api-expand, agent: "api-agent[bot]", proof: [provider-contract]}
            - name: web-migrate
              agent: web-agent[bot]
              proof: [{name: checkout-flow, with: [api-expand]}]
            - {name: jobs-migrate, agent: "jobs-agent[bot]", after: [api-expand]}
            - {name: api-contract, agent: "api-agent[bot]", after: [web-migrate, jobs-migrate], cleanup: true}
          remove_after: no-v1-traffic

  - say:
      title: An agent leaves its lane
      text: The API agent adds the field. On the way it also shortens the login session.
  - clock: 12m
  - commit:
      repo: api
      branch: expand
      by: api-agent
      message: Accept and emit a currency
      write: {openapi/invoice.yml: "fields: [amount, money]\n", src/auth/session.py: "TTL = 60\n"}
      trailers: {Change: invoice-currency@$plan.short, Step: api-expand}
  - open: {repo: api, branch: expand, as: expand, by: api-agent}
  - expect: {pr: expand, verdict: scope_drift, mentions: [src/auth/session.py]}
  - say: It puts the file back. CI passes, and a person approves.
  - clock: 3m
  - commit: {repo: api, branch: expand, as: a1, by: api-agent, message: Leave sessions alone, write: {src/auth/session.py: "TTL = 3600\n"}}
  - check: {at: a1, name: [unit, provider-contract], took: 4m}
  - clock: 9m
  - review: {pr: expand, by: reviewer}
  - expect: {pr: expand, verdict: merge_ready}

  - say:
      title: Evidence goes stale
      text: The agent pushes one more small commit. Nothing has failed, but nothing has tested this commit.
  - commit: {repo: api, branch: expand, as: a2, by: api-agent, message: Tidy, write: {src/invoice/total.py: "total = sum\n"}}
  - expect: {pr: expand, verdict: stale_evidence, mentions: [$a1.short, $a2.short]}
  - say: CI and the reviewer look again.
  - check: {at: a2, name: [unit, provider-contract], took: 4m}
  - review: {pr: expand, by: reviewer}

  - say:
      title: Green is not enough
      text: Meanwhile the other two agents work side by side.
  - commit:
      repo: jobs
      branch: migrate
      as: j1
      by: jobs-agent
      message: Export the currency
      write: {export/invoices.py: "write(invoice.money)\n"}
      trailers: {Change: invoice-currency@$plan.short}
  - commit:
      repo: web
      branch: migrate
      as: w1
      by: web-agent
      message: Show the currency
      write: {client/invoice.ts: "show(invoice.money)\n"}
      trailers: {Change: invoice-currency@$plan.short}
  - open: {repo: jobs, branch: migrate, as: jobs, by: jobs-agent}
  - open: {repo: web, branch: migrate, as: web, by: web-agent}
  - check: {at: w1, name: unit, result: in_progress}
  - check: {at: j1, name: unit, took: 2m, result: failure}
  - clock: 3m
  - commit: {repo: jobs, branch: migrate, as: j2, by: jobs-agent, message: Fix the export's header, write: {export/header.py: "COLUMNS = ['money']\n"}}
  - check: {at: j2, name: unit, took: 2m}
  - check: {at: w1, name: unit, finish: true}
  - say: >
      Their CI is green, a person approves both, and a receipt says that the client and the API passed the
      checkout flow together. But production does not have the new field yet, so both are held back.
  - review: {pr: jobs, by: reviewer}
  - review: {pr: web, by: reviewer}
  - clock: 6m
  - attest: {change: invoice-currency, proof: checkout-flow, contract_revision: rev-2, commits: {api-expand: a2, web-migrate: w1}}
  - expect: {pr: web, verdict: out_of_sequence, mentions: [api-expand]}

  - say:
      title: A receipt goes stale
      text: The API agent fixes its rounding. The client has not changed, but it was tested against another API.
  - clock: 15m
  - commit: {repo: api, branch: expand, as: a3, by: api-agent, message: Round to the currency's unit, write: {src/invoice/total.py: "total = round_sum\n"}}
  - expect: {pr: web, verdict: stale_evidence, mentions: [$a2.short, $a3.short]}
  - say: The new pair of commits is tested.
  - check: {at: a3, name: [unit, provider-contract], took: 4m}
  - review: {pr: expand, by: reviewer}
  - clock: 6m
  - attest: {change: invoice-currency, proof: checkout-flow, contract_revision: rev-2, commits: {api-expand: a3, web-migrate: w1}}

  - say:
      title: The train lands the steps in order
      text: The coordinator comments /land. The API merges, and the others wait for its deployment.
  - comment: {pr: expand, by: coordinator, text: /land}
  - expect: {pr: expand, merged: true}
  - expect: {pr: web, verdict: out_of_sequence, merged: false}
  - clock: 8m
  - deploy: expand
  - expect: {pr: web, merged: true}
  - expect: {pr: jobs, merged: true}
  - clock: 7m
  - deploy: web
  - deploy: jobs

  - say:
      title: Cleanup waits for its evidence
      text: >
        The train has gone as far as there were pull requests. Now the API agent removes the old field.
        Three days pass, which proves nothing about who still uses it.
  - commit:
      repo: api
      branch: contract
      as: c1
      by: api-agent
      message: Drop the amount without a currency
      write: {openapi/invoice.yml: "fields: [money]\n"}
      trailers: {Change: invoice-currency@$plan.short, Step: api-contract}
  - open: {repo: api, branch: contract, as: cleanup, by: api-agent}
  - check: {at: c1, name: unit, took: 4m}
  - review: {pr: cleanup, by: reviewer}
  - clock: 3d
  - expect: {pr: cleanup, verdict: out_of_sequence, mentions: [no-v1-traffic]}
  - say: Monitoring attests that no request has used it since those deployments.
  - attest: {change: invoice-currency, proof: no-v1-traffic, contract_revision: rev-2, commits: {api-expand: a3, web-migrate: w1, jobs-migrate: j2}}
  - expect: {pr: cleanup, verdict: merge_ready}
  - comment: {pr: cleanup, by: coordinator, text: /land}
  - expect: {pr: cleanup, merged: true}
  - deploy: cleanup
