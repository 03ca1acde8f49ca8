"""Measure what a WebMCP page costs an agent. Run `python -m webmcp_surface.bench`."""
