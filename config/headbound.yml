# yaml-language-server: $schema=schemas/policy.schema.json
# The policy. Every key is optional, and so is the file.

approvals: 1
freshness: strict
unplanned: allow # with `block`, every pull request needs a pin

evidence_from:
  apps: [github-actions]
  users: []

exempt:
  - dependabot[bot]
  - renovate[bot]

# Besides .github/, CODEOWNERS and the plan's own files: whatever else could forge evidence.
protected: [/ci/, /scripts/release.sh]

planners: [acme/platform] # default: this repository's administrators
receipts_from: [plans] # default: this repository
solo: false
