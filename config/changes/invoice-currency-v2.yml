# yaml-language-server: $schema=../schemas/manifest.schema.json
change_id: invoice-currency-v2
contract_revision: 3e81d07
coordinator: billing-leads          # org/team; a bare name is a team, else a login with access
repositories:
  - name: billing-api
    owns: [openapi, invoice-handler]
    base: 0412345
  - name: billing-web
    owns: [client]
    base: 9b7e210
sequence:                           # states of compatibility; a repository may have several
  - billing-api-compatible
  - billing-web-producer
remove_after: no-v1-traffic
proof: [provider-contract, staging-invoice-flow]
