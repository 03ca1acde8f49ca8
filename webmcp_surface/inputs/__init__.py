"""What goes into a tool: its published schema, its arguments, and the hints for wrong ones.

Nothing here imports a framework or does I/O.
"""

from webmcp_surface.inputs.arguments import Input
from webmcp_surface.inputs.docstrings import split_docstring
from webmcp_surface.inputs.parsing import MAX_DEPTH, parse_arguments, query_arguments
from webmcp_surface.inputs.schemas import SchemaRewriter, minimal_schema, portable_schema
from webmcp_surface.inputs.signature import Parameter, schema_problem
from webmcp_surface.inputs.wording import choice_hint, unknown_key_hint

__all__ = [
    "MAX_DEPTH",
    "Input",
    "Parameter",
    "SchemaRewriter",
    "choice_hint",
    "minimal_schema",
    "parse_arguments",
    "portable_schema",
    "query_arguments",
    "schema_problem",
    "split_docstring",
    "unknown_key_hint",
]
