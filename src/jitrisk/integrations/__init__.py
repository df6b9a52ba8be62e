"""The pre-push hook, the code hosts and the MCP server."""
