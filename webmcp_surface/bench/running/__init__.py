"""The `run` command: one task, done by DOM driving and by WebMCP tools."""
