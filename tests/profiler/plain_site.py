"""Pages with hand-written tools and no SDK, under the strictest policy that allows a script."""

import asyncio

from starlette.applications import Starlette
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from tests.support.servers import ROOT
from webmcp_surface.bench.profiling.script import standalone_script

POLICY = (
    "default-src 'none'; script-src 'nonce-n'; connect-src 'self' http://127.0.0.1:*; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
HELPERS = """
const add = (name, execute, more = {}) => document.modelContext.registerTool(
  {name, description: "A tool.", annotations: {readOnlyHint: true}, execute, ...more});
const call = async (name, input = {}) => document.modelContext.executeTool(
  (await document.modelContext.getTools()).find((tool) => tool.name === name), input);
"""
TOOLS = {
    "none": "",
    "clean": """
      add("echo", (input) => input, {inputSchema: {type: "object", required: ["text"],
        properties: {text: {type: "string"}, count: {type: "integer", minimum: 1}}}});
      add("save", () => fetch("/writes", {method: "POST"}).then(() => "saved"), {annotations: {}});
    """,
    "faulty": """
      add("spin", () => { for (const end = performance.now() + 120; performance.now() < end;); });
      add("photo", () => ({content: [{type: "image", data: "QUJD".repeat(32500)}]}));
      add("report", () => fetch("/slow").then((response) => response.json()));
    """,
    "leaky": """
      add("throws", ({text}) => { throw Object.assign(new Error(text), {name: text}); });
      add("refuses", ({text}) => ({isError: true, error: text}));
      add("typed", ({text}) => ({content: [{type: text, text}], [text]: text}));
      add("named", async ({text}) => { throw new DOMException(text, text); });
    """,
    "moving": """
      add("leave", () => (setTimeout(() => location.assign("/none")), "gone"), {annotations: {}});
      add("stay", () => "here");
    """,
    "untidy": """
      add("cart.add", () => "", {description: "\\x1b[2J[/bold]" + "long ".repeat(120),
        inputSchema: {type: "object", properties: {const: {type: "string"}, size: {$ref: "#/x"}}}});
    """,
}
FORM = '<form toolname="find" tooldescription="Find." toolautosubmit><input name="q"></form>'
HEADERS = {
    "forbidden": {"Permissions-Policy": "tools=()"},
    "unkeyed": {"Origin-Agent-Cluster": "?0"},
}
writes = []


async def page(request):
    name, query = request.path_params["name"], request.query_params
    sources = [] if "bare" in query else query.getlist("script") or ["/js/profiler.js"]
    tags = "".join(f'<script nonce="n" src="{source}"></script>' for source in sources)
    return HTMLResponse(
        f"<!doctype html><title>Shop</title>{tags}"
        f'<script nonce="n">{HELPERS}{TOOLS.get(name, "")}</script>'
        f"<h1>Shop</h1>{FORM if name == 'form' else ''}",
        headers={"Content-Security-Policy": POLICY, **HEADERS.get(query.get("headers"), {})},
    )


async def slow(request):
    await asyncio.sleep(0.2)
    return JSONResponse({"done": True}, headers={"Server-Timing": "view;dur=200, secret;dur=1"})


async def count_writes(request):
    if request.method == "POST":
        writes.append(await request.body())
    return JSONResponse(len(writes))


async def joined(request):
    return Response(standalone_script(), media_type="text/javascript")


app = Starlette(
    routes=[
        Mount("/js", StaticFiles(directory=ROOT / "js")),
        Mount(
            "/polyfill", StaticFiles(directory=ROOT / "node_modules/@mcp-b/webmcp-polyfill/dist")
        ),
        Route("/joined.js", joined),
        Route("/slow", slow),
        Route("/writes", count_writes, methods=["GET", "POST"]),
        Route("/{name}", page),
    ]
)
