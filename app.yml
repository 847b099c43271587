# The GitHub App that `headbound serve` registers, in GitHub's manifest format.
# `headbound doctor` compares a registered App with this file.
name: Headbound
description: Admits a pull request only on evidence for its exact head commit, against one pinned plan.
public: false

default_permissions:
  metadata: read        # Required of every App. Also tells who may write to a repository.
  contents: read        # The plan, commits and their trailers, diffs, and who pushed.
  statuses: write       # The verdict. Also reads statuses that CI posts.
  pull_requests: write  # The one comment, reactions and replies. Also reads reviews.
  issues: read          # GitHub sends comments on pull requests only to Apps with this permission.
  checks: read          # Check runs and receipts.
  actions: read         # Tells a real workflow job from a check run posted under the Actions name.
  deployments: read     # Whether an earlier step is deployed.
  merge_queues: read    # GitHub sends merge_group only to Apps with this permission.
  members: read         # Who is in the coordinator's or a decision owner's team.

# installation and installation_repositories reach every App and cannot be listed here.
default_events:
  - push                 # The plan or a target branch moved; who pushed a head.
  - pull_request         # Opened, pushed to, retargeted, closed.
  - pull_request_review  # Approvals and requests for changes.
  - issue_comment        # /recheck, /wait and the other commands.
  - check_run            # A check started or ended; a receipt was written.
  - check_suite          # A workflow ended, even one that never started a job.
  - status               # CI that reports by commit status.
  - merge_group          # A merge queue wants a verdict for its own commit.
  - deployment_status    # A step was deployed or rolled back.
  - repository           # Renamed, transferred, archived, made public, or given another default branch.
  - member               # A collaborator gained or lost write access, and with it a vote.
  - membership           # Someone joined or left a team.
  - team                 # A team gained or lost a repository, or was renamed or deleted.
  - organization         # Someone left the organisation.

# Not part of GitHub's format, and not requested unless ticked on the set-up page.
extras:
  train:
    contents: write  # /land merges pull requests.
  dispatch:
    actions: write   # Starts the seam pipeline for each new combination.
