name: the API step has merged, so the web pull request is green
extends: _both.yml
events:
  - merge: {pr: api_pr, as: api1}
  - expect: {pr: web_pr, verdict: merge_ready}
