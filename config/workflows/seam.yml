# Proves one combination of a change's commits. Copy it to .github/workflows/ in the plans repository, and
# replace the step "Run the proof". Headbound starts it if HEADBOUND_DISPATCH_WORKFLOW is seam.yml.
#
# It needs, in the repository's Actions settings:
#   variable HEADBOUND_PACKAGE    what pipx installs: the git URL or wheel that your server runs
#   variable READER_APP_ID        and secret READER_PRIVATE_KEY, of a GitHub App of your own that may read
#                                 actions, checks, contents, deployments, pull requests and commit statuses
#                                 in the plans and in each step's repository. Never use Headbound's own key.
name: seam
run-name: ${{ inputs.proof }} for ${{ inputs.change }}

on:
  workflow_dispatch:
    inputs:
      change:
        description: The change's id
        required: true
      proof:
        description: The proof's name
        required: true
      contract_revision:
        description: The contract revision; leave it empty with no commits
      commits:
        description: JSON from step to commit; leave it empty for the current ones

permissions: {}

defaults:
  run:
    shell: bash

# Inputs reach scripts only as variables, so that none can become code.
env:
  CHANGE: ${{ inputs.change }}
  PROOF: ${{ inputs.proof }}
  HEADBOUND_PLANS: ${{ github.repository }} # add :folder if the plans are in one
  PACKAGE: ${{ vars.HEADBOUND_PACKAGE }}

jobs:
  gather:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    outputs:
      built: ${{ steps.fix.outputs.built }}
    steps:
      - name: Install Headbound
        run: pipx install "$PACKAGE"
      - id: reader
        uses: actions/create-github-app-token@v2
        with:
          app-id: ${{ vars.READER_APP_ID }}
          private-key: ${{ secrets.READER_PRIVATE_KEY }}
          owner: ${{ github.repository_owner }}
      - id: fix
        name: Fix the combination
        env:
          GH_TOKEN: ${{ steps.reader.outputs.token }}
          COMMITS: ${{ inputs.commits }}
          REVISION: ${{ inputs.contract_revision }}
        run: |
          if [ -n "$COMMITS" ]; then
            headbound combination "$CHANGE" --json |
              jq --argjson commits "$COMMITS" --arg revision "$REVISION" \
                '.commits = $commits | .contract_revision = $revision' > built.json
          else
            headbound combination "$CHANGE" --proof "$PROOF" --json > built.json
          fi
          # What would be refused after the build is refused before it.
          headbound attest "$CHANGE" "$PROOF" --from built.json --result passed --dry-run
          echo "built=$(jq -c . built.json)" >> "$GITHUB_OUTPUT"
      - name: Fetch each step's commit
        env:
          TOKEN: ${{ steps.reader.outputs.token }}
        run: |
          header="Authorization: Basic $(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')"
          jq -r '.commits as $built | .steps[] | select($built[.name]) | [.name, .repository, $built[.name]] | @tsv' \
            built.json | while read -r step repository commit; do
            git init --quiet "steps/$step"
            git -C "steps/$step" -c "http.extraHeader=$header" \
              fetch --quiet --depth 1 "$GITHUB_SERVER_URL/$repository" "$commit"
            git -C "steps/$step" checkout --quiet --detach FETCH_HEAD
          done
          tar -cf steps.tar steps
      - uses: actions/upload-artifact@v4
        with:
          name: steps
          path: steps.tar
          retention-days: 1

  # This runs code that nobody has reviewed yet, so it gets no secret and cannot write a receipt.
  prove:
    needs: gather
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: steps
      - name: Run the proof
        run: |
          tar -xf steps.tar # each step is now in steps/<name>
          "./proofs/$PROOF"

  attest:
    needs: [gather, prove]
    # A run that was cancelled or skipped proves nothing either way.
    if: ${{ !cancelled() && (needs.prove.result == 'success' || needs.prove.result == 'failure') }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      checks: write
      contents: read
    steps:
      - name: Install Headbound
        run: pipx install "$PACKAGE"
      - id: reader
        uses: actions/create-github-app-token@v2
        with:
          app-id: ${{ vars.READER_APP_ID }}
          private-key: ${{ secrets.READER_PRIVATE_KEY }}
          owner: ${{ github.repository_owner }}
      - name: Write the receipt
        env:
          GH_TOKEN: ${{ github.token }}
          HEADBOUND_READ_TOKEN: ${{ steps.reader.outputs.token }}
          BUILT: ${{ needs.gather.outputs.built }}
          RESULT: ${{ needs.prove.result }}
        run: headbound attest "$CHANGE" "$PROOF" --from - --result "$RESULT" <<< "$BUILT"
