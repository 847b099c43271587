# yaml-language-server: $schema=../schemas/role.schema.json
# The role `implementer`. Version 4 tries a new model on a tenth of the steps.

permissions_owner: acme/security

versions:
  - version: 3
    stage: main
    model: coder-large-2026-03
    implementation: sha256:9f86d081884c7d65
    contract: &contract
      input:
        type: object
        required: [change, step]
        properties:
          change: {type: string}
          step: {type: string}
      output:
        type: object
        required: [outcome]
        properties:
          outcome: {enum: [done, blocked]}
          commit: {type: string, pattern: "^[0-9a-f]{7,40}$"}
    permissions: &permissions
      paths: ["**", "!migrations/"]
      tools: [git, pytest]
    samples:
      input:
        - {change: invoice-currency-v2, step: billing-api-compatible}
      output:
        - {outcome: done, commit: "5d1c9aa"}
        - {outcome: blocked}

  - version: 4
    stage: canary
    share: 10%
    model: coder-large-2026-09
    implementation: sha256:9f86d081884c7d65
    contract: *contract
    permissions: *permissions
    samples:
      input:
        - {change: invoice-currency-v2, step: billing-web-producer}
      output:
        - {outcome: done, commit: "9b7e210"}
