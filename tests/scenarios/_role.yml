name: the API step names a role
extends: _opened.yml
events:
  - commit:
      repo: plans
      as: plan2
      replace: {changes/currency.yml: ["name: api-compatible", "name: api-compatible\n    role: implementer"]}
      write:
        roles/implementer.yml: |
          permissions_owner: schema-owners
          versions:
            - &first
              version: 1
              stage: retired
              model: coder-1
              implementation: sha256:1111111
              contract: {input: {type: object}, output: {type: object}}
              permissions: {paths: [src/]}
              samples: {input: [{step: a}], output: [{outcome: done}]}
            - {<<: *first, version: 2, stage: deprecated, model: coder-2}
            - {<<: *first, version: 3, stage: main, model: coder-3}
            # next
