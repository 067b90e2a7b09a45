"""Outside apps: OAuth 2.1 to get a learner's consent, and MCP to use their record."""
