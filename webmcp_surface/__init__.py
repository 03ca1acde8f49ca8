"""Publish a page's actions and state to browser agents through WebMCP."""

from webmcp_surface.actions import agent_action
from webmcp_surface.boundaries import AgentBoundary
from webmcp_surface.errors import DeclarationError, DeclarationWarning, Refusal
from webmcp_surface.reply import Reply
from webmcp_surface.state import agent_state, publish_state

__all__ = [
    "AgentBoundary",
    "DeclarationError",
    "DeclarationWarning",
    "Refusal",
    "Reply",
    "agent_action",
    "agent_state",
    "publish_state",
]
