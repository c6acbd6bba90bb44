"""Uses a built bundle: reading, launching, the allowlist policy, the gateway. No yaml or jinja2."""
