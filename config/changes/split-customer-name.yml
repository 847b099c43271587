# yaml-language-server: $schema=../schemas/manifest.schema.json
# Expand, migrate, contract: `name` becomes `given_name` and `family_name` in three repositories.
schema: 1
change_id: split-customer-name
contract_revision: 8c41f2e # a commit of contract.repo
coordinator: acme/customer-leads
mode: parallel
wave: 2
retry: {transient: 2, semantic: 0}

invariants:
  - A client that sends only `name` keeps working until cleanup.
  - No stored name is lost or reordered.

areas:
  customer-handler: [src/customers, tests/customers, "!src/customers/consent"]
  name-forms: [src/forms/customer, "e2e/customer-*.spec.ts"]

contract:
  repo: customer-api
  paths: [/openapi/customer.yml]
  copies:
    customer-web:
      vendor/customer.yml: openapi/customer.yml

decisions:
  - name: customer table
    owner: acme/data-owners
    repo: customer-api
    paths: [/migrations/]

compatibility:
  accepted: ["`name` alone", "`given_name` with `family_name`"]
  emitted: All three fields.
  stored: Rows written before the expansion have only `name`.
  procedures: The nightly export reads either form.
  rollback: Any step can be rolled back until the column is dropped.

flags:
  - {name: split_name_form, owner: acme/web, remove_after: no-legacy-name-traffic}

repositories:
  - name: customer-api
    base: 5b0e9d1
    owns: [openapi, migrations, customer-handler]
    forbidden: ["*.pem"]
    checks: [build, unit]
  - name: customer-web
    base: c27a6f0
    owns: [name-forms, vendor/customer.yml, src/api/generated]
    generated: {src/api/generated/: regenerate-client}
    checks: [bundle, {name: visual-diff, allow: [skipped]}]
    freshness: paths
  - name: customer-jobs
    base: 71d3b84
    branch: main
    owns: [jobs/backfill_names]
    checks: [unit]

sequence:
  # Expand: accept and emit both forms.
  - name: customer-api-expand
    agent: api-agent[bot]
    accept: [make test]
    proof: [provider-contract]
    carried: [2d90a17] # it merged under this revision, which differs only in descriptions

  # Migrate: these two run side by side.
  - name: backfill
    repo: customer-jobs
    agent: data-agent[bot]
    after: [{step: customer-api-expand, state: deployed}]
    accept: [pytest jobs/backfill_names]
    proof: []
    observe: all-rows-backfilled
  - name: customer-web-migrate
    agent: web-agent[bot]
    after: [{step: customer-api-expand, state: deployed}]
    accept: [npm test]
    proof: [{name: signup-flow, with: [customer-api-expand]}]
    environment: production

  # Contract: drop the old form, once a receipt shows that nobody uses it.
  - name: customer-api-contract
    agent: api-agent[bot]
    cleanup: true
    after: [{step: backfill, state: observed}, customer-web-migrate]
    approvals: 2
    proof: [provider-contract]

remove_after: no-legacy-name-traffic
proof: [provider-contract]
