# Shows a plan's errors on the lines of a pull request. Copy it to .github/workflows/ in the plans repository.
# It needs no credential, only the variable HEADBOUND_PACKAGE: the git URL or wheel that your server runs.
name: lint the plans

on:
  pull_request:
  merge_group:

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install Headbound
        env:
          PACKAGE: ${{ vars.HEADBOUND_PACKAGE }}
        run: pipx install "$PACKAGE"
      - name: Lint
        run: headbound lint . # or the folder that the plans are in
