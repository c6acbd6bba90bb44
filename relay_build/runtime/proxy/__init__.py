"""`relay-build proxy`: a stdio MCP server that enforces one allowlist on one upstream."""
