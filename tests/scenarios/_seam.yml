name: the web step waits for a seam proof
extends: _both.yml
events:
  - commit: {repo: plans, as: plan2, replace: {changes/currency.yml: ["[consumer-contract]", "[{name: flow, with: [api-compatible]}]"]}}
  - commit: {repo: web, branch: work, as: w2, by: web-agent, trailers: {Change: currency@$plan2}}
  - check: {at: w2, name: bundle}
  - review: {pr: web_pr, by: rita}
