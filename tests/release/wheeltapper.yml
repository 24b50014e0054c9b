# Copy to .github/workflows/wheeltapper.yml on the default branch, and edit the two lines marked EDIT.
#
# These events run with a token that can write, even for a fork. That is safe as long as this workflow
# never checks out or runs a pull request's code, so add no other step.
name: wheeltapper

on:
  pull_request_target:
    types: [opened, reopened, synchronize, ready_for_review, edited, labeled, unlabeled, closed]
  workflow_run:
    workflows: [Wheels, CI] # EDIT: the `name:` of each workflow that builds wheels or whose jobs you want triaged
    types: [requested, completed]
  issue_comment:
    types: [created, deleted]
  merge_group:
  workflow_dispatch: # Reviews every active pull request whose comment is out of date.

permissions: {}

jobs:
  review:
    if: >-
      (github.event_name != 'issue_comment'
        || (github.event.issue.pull_request && contains(github.event.comment.body, 'wheeltapper')))
      && (github.event.action != 'edited' || github.event.changes.base)
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      actions: read
      checks: write
      contents: read
      pull-requests: write
    # One review of a commit at a time. GitHub drops all but the last that waits, so each command has its own group.
    concurrency:
      group: >-
        wheeltapper-${{ github.event.comment.id || github.event.pull_request.head.sha
        || github.event.workflow_run.head_sha || github.sha }}
    steps:
      - uses: OWNER/wheeltapper@main # EDIT: where your copy of wheeltapper is, pinned to a commit
