"""Test a surface as an agent sees it: `AgentClient` with no browser, `browser_agent` with one."""

from webmcp_surface.testing.client import AgentClient

__all__ = ["AgentClient"]
