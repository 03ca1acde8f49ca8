"""Turns what a view returns into JSON within a token budget. No framework import, no I/O.

Values are read one level at a time (`values`), measured only as far as the budget reaches
(`nodes`), and cut to a number of bytes (`pruning`) that a few exact counts settle (`fitting`).
"""

from webmcp_surface.encoding.decoding import Marker, decode_tables, find_cursors
from webmcp_surface.encoding.filters import output_filter
from webmcp_surface.encoding.fitting import Encoded
from webmcp_surface.encoding.replies import encode_reply, encode_state
from webmcp_surface.encoding.tokens import TokenCounter, count_tokens
from webmcp_surface.encoding.whole import encode_whole

__all__ = [
    "Encoded",
    "Marker",
    "TokenCounter",
    "count_tokens",
    "decode_tables",
    "encode_reply",
    "encode_state",
    "encode_whole",
    "find_cursors",
    "output_filter",
]
