# Records what production shows once steps are deployed: a step's `observe`, or the change's `remove_after`.
# Copy it to .github/workflows/ in the plans repository, and name your change and proof below.
# It needs the variables and the secret that seam.yml lists.
name: observe

on:
  schedule:
    - cron: "17 6 * * *"
  workflow_dispatch:
    inputs:
      change:
        description: The change's id
        required: true
      proof:
        description: The name under `observe` or `remove_after`
        required: true

permissions:
  checks: write
  contents: read

defaults:
  run:
    shell: bash

env:
  CHANGE: ${{ inputs.change || 'invoice-currency-v2' }}
  PROOF: ${{ inputs.proof || 'no-v1-traffic' }}
  HEADBOUND_PLANS: ${{ github.repository }} # add :folder if the plans are in one
  PACKAGE: ${{ vars.HEADBOUND_PACKAGE }}

jobs:
  observe:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install Headbound
        run: pipx install "$PACKAGE"
      - id: reader
        uses: actions/create-github-app-token@v2
        with:
          app-id: ${{ vars.READER_APP_ID }}
          private-key: ${{ secrets.READER_PRIVATE_KEY }}
          owner: ${{ github.repository_owner }}
      - id: fix
        name: See what is deployed
        env:
          GH_TOKEN: ${{ steps.reader.outputs.token }}
        run: |
          code=0
          headbound combination "$CHANGE" --proof "$PROOF" --json > built.json || code=$?
          case $code in
            0) echo "deployed=true" >> "$GITHUB_OUTPUT" ;;
            3) echo "The steps are not all deployed, so there is nothing to observe yet." ;;
            *) exit "$code" ;;
          esac
      - id: measure
        name: Ask your monitoring
        if: steps.fix.outputs.deployed == 'true'
        # Your own script. It must fail when the condition does not hold, and when it cannot tell.
        run: |
          result=passed
          "./proofs/$PROOF" || result=failed
          echo "result=$result" >> "$GITHUB_OUTPUT"
      - name: Write the receipt
        if: steps.fix.outputs.deployed == 'true'
        env:
          GH_TOKEN: ${{ github.token }}
          HEADBOUND_READ_TOKEN: ${{ steps.reader.outputs.token }}
          RESULT: ${{ steps.measure.outputs.result }}
        run: headbound attest "$CHANGE" "$PROOF" --from built.json --result "$RESULT" --environment production
