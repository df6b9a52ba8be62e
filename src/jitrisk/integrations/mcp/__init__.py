"""The MCP server for coding agents. `server` defines the tools, and `responses` builds their results."""
