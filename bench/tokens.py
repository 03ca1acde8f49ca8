"""What the reference shop costs a model through us and through each peer, in `o200k_base` tokens.

The exit status is 1 if a target is missed.
"""

import asyncio
import json
import logging
import sys
from typing import Any, NamedTuple

import fastmcp
from starlette.testclient import TestClient
from webmcp_django.manifest import build
from webmcp_django.tools import Tool

from bench import shop
from bench.speed import asgi_apps
from webmcp_surface.encoding import count_tokens, find_cursors
from webmcp_surface.names import STATE_TOOL
from webmcp_surface.testing import AgentClient


class Seen(NamedTuple):
    """What reaches the model."""

    tools: list[dict[str, Any]]
    rows_72: object
    rows_10000: object
    error: object


def compact(value: object) -> int:
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return count_tokens(value if isinstance(value, str) else text)


def indented(value: object) -> int:
    return count_tokens(json.dumps(value, indent=2, ensure_ascii=False))


def definitions(tools: Any) -> list[dict[str, Any]]:
    return [{key: tool[key] for key in ("name", "description", "inputSchema")} for tool in tools]


def ours() -> Seen:
    agent = AgentClient(TestClient(asgi_apps.our_starlette())).open("/")
    roomy = AgentClient(TestClient(asgi_apps.our_starlette(budget=2000))).open("/")
    rows = roomy.call_raw("search_products", {"limit": 72})
    if find_cursors(rows):
        raise RuntimeError("The 72 rows were cut.")
    return Seen(
        definitions(agent.tools().values()),
        rows,
        agent.call_raw("search_products", {"limit": 10_000}),
        agent.call_raw("place_order", shop.THREE_FAULTS),
    )


def with_fastapi_webmcp() -> Seen:
    app, webmcp = asgi_apps.fastapi_webmcp()
    client = TestClient(app)
    manifest: Any = webmcp.manifest()
    return Seen(
        definitions(manifest["tools"]),
        client.get("/search?limit=72").json(),
        client.get("/search?limit=10000").json(),
        client.post("/order", json=shop.THREE_FAULTS).json(),
    )


async def with_fastmcp() -> Seen:
    async with fastmcp.Client(asgi_apps.fastmcp()) as client:

        async def call(name: str, arguments: dict[str, Any]) -> Any:
            result: Any = await client.call_tool(name, arguments, raise_on_error=False)
            return result.content[0].text

        return Seen(
            definitions(tool.model_dump(by_alias=True) for tool in await client.list_tools()),
            json.loads(await call("search_products", {"limit": 72})),
            json.loads(await call("search_products", {"limit": 10_000})),
            await call("place_order", shop.THREE_FAULTS),
        )


def with_webmcp_django(our_tools: list[dict[str, Any]]) -> Seen:
    """It takes schemas as written, so it gets ours, less nesting and formats, which it refuses."""
    tools = []
    for tool in json.loads(json.dumps(our_tools[:-1])):
        schema = tool["inputSchema"]
        if address := schema["properties"].pop("address", None):
            schema["properties"] |= address["properties"]
            schema["required"] = [*schema["required"][:-1], *address["required"]]
            del schema["properties"]["email"]["format"]
        endpoint = {"path": "/", "method": "POST"}
        tools.append(
            Tool(
                name=tool["name"],
                description=tool["description"],
                input_schema=schema,
                endpoint=endpoint,
            )
        )
    # Its script drops the body of an error, so the model learns of no field.
    return Seen(
        definitions(build(tools)["tools"]), shop.search("", 72), shop.search("", 10_000), None
    )


def main() -> int:
    logging.disable(logging.ERROR)
    own = ours()
    state_tool = [tool for tool in own.tools if tool["name"] == STATE_TOOL]
    libraries = {
        "webmcp_surface": own._replace(tools=own.tools[:-1]),
        "webmcp-django": with_webmcp_django(own.tools),
        "fastapi-webmcp": with_fastapi_webmcp(),
        "fastmcp": asyncio.run(with_fastmcp()),
    }
    seen = libraries.values()
    lines = [
        ("tool list", 310, [compact(it.tools) for it in seen]),
        (f"{STATE_TOOL} adds", 70, [compact(state_tool)]),
        ("72 rows, compact", 1400, [compact(it.rows_72) for it in seen]),
        ("72 rows, indented", 1550, [indented(it.rows_72) for it in seen]),
        ("10,000 rows (ours are cut)", 1000, [compact(it.rows_10000) for it in seen]),
        ("error with three faults", 65, [compact(it.error) if it.error else 0 for it in seen]),
    ]
    print(f"{'Tokens':<28}{'target':>8}" + "".join(f"{name:>16}" for name in libraries))
    for title, limit, counts in lines:
        cells = "".join(f"{count:>16,}" if count else f"{'no hints':>16}" for count in counts)
        print(f"{title:<28}{limit:>8,}{cells}{'  MISS' if counts[0] > limit else ''}")
    return int(any(counts[0] > limit for _, limit, counts in lines))


if __name__ == "__main__":
    sys.exit(main())
