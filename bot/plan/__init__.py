"""The plan: manifests, the policy and pins. Pure."""
