# yaml-language-server: $schema=../schemas/decisions.schema.json
- decision: "`family_name` may be empty."
  evidence: Some customers have one name only.
  affected_artifact: [openapi/customer.yml, src/forms/customer]
  rejected_alternative: Copying the only name into both fields.
  invalidate_when: A payment provider requires a family name.

- decision: The backfill never splits a name on spaces; it puts all of it in `given_name`.
  evidence: Splitting misplaces particles, as in "van der Berg".
  affected_artifact: jobs/backfill_names
  rejected_alternative: Splitting on the last space.
  invalidate_when: Customers are asked to confirm the result.
