"""The MCP server, through which agents read their history."""
