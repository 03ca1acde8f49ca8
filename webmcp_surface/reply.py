"""A view's answer to both of its callers."""

from dataclasses import dataclass
from typing import Any


@dataclass(slots=True)
class Reply:
    """`data` goes to the agent. `response` goes to a person, and is what the agent's tab shows.

    `response` is anything that the framework takes from a view, or a function that returns it.
    """

    data: object = None
    response: Any = None
