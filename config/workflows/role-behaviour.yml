# Gives the behaviour gate its proof. Copy it to .github/workflows/ in the plans repository.
# It needs the variable HEADBOUND_PACKAGE (the git URL or wheel that your server runs), and for each role a
# program golden/<role>/run. Given a version, that runs it several times on each golden input and prints one
# JSON object for each run. The pull request's own copy runs, so give it a model key with a spending limit.
name: role behaviour

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: role-behaviour-${{ github.event.pull_request.number }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  ROLES: roles # or <folder>/roles, if the plans are in a folder
  PACKAGE: ${{ vars.HEADBOUND_PACKAGE }}

jobs:
  versions:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    outputs:
      needed: ${{ steps.find.outputs.needed }}
    steps:
      # The pull request as it would merge, and as its first parent the branch as it stands.
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2
          persist-credentials: false
      - name: Install Headbound
        run: pipx install "$PACKAGE"
      - id: find
        name: Find the versions that start to take work
        run: |
          git diff -z --name-only --no-renames --diff-filter=M HEAD^ HEAD -- "$ROLES/*.yml" "$ROLES/*.yaml" |
            while IFS= read -r -d '' file; do
              git show "HEAD^:$file" > "$RUNNER_TEMP/old.yml"
              # The bot reports the other gates (1 and 3). Only a bad file stops this job.
              headbound roles diff "$RUNNER_TEMP/old.yml" "$file" --json || [[ $? == [13] ]]
            done > "$RUNNER_TEMP/gates.json"
          needed=$(jq -cs '[.[] | {role} + (.gates[] | select(.outcome == "needs_proof") | {version, baseline})]' \
            "$RUNNER_TEMP/gates.json")
          echo "needed=$needed" >> "$GITHUB_OUTPUT"

  behaviour:
    name: behaviour ${{ matrix.role }}@${{ matrix.version }} # the check that the gate waits for
    needs: versions
    if: needs.versions.outputs.needed != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.versions.outputs.needed) }}
    env:
      ROLE: ${{ matrix.role }}
      VERSION: ${{ matrix.version }}
      BASELINE: ${{ matrix.baseline }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install Headbound
        run: pipx install "$PACKAGE" && pipx inject headbound scipy
      - name: Run both versions on the golden set
        env:
          MODEL_API_KEY: ${{ secrets.GOLDEN_MODEL_API_KEY }}
        run: |
          "golden/$ROLE/run" "$BASELINE" > "$RUNNER_TEMP/old.jsonl"
          "golden/$ROLE/run" "$VERSION" > "$RUNNER_TEMP/new.jsonl"
      - name: Compare
        run: |
          intended="golden/$ROLE/$VERSION.intended"
          touch "$intended"
          headbound roles compare "$RUNNER_TEMP/old.jsonl" "$RUNNER_TEMP/new.jsonl" --intended "$intended"
