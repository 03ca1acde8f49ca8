"""Drive a page's tools through the browser's own WebMCP, as an agent does."""

import json

_TOOLS = """async () => (await document.modelContext.getTools()).map(
  ({name, title, description, inputSchema, annotations}) =>
    ({name, title, description, inputSchema, annotations}))"""

_CALL = """async ([name, input]) => {
  const tool = (await document.modelContext.getTools()).find((tool) => tool.name === name);
  if (!tool) throw new Error(`The page has no tool ${name}`);
  return document.modelContext.executeTool(tool, input);
}"""

_WATCH_TOOLS = """window.toolsSettled = new Promise((resolve) =>
  document.addEventListener("webmcp:tools", () => resolve(), {once: true}))"""


class Tab:
    def __init__(self, page):
        self.page = page
        page.add_init_script(_WATCH_TOOLS)

    def open(self, url):
        self.page.goto(url)
        return self.ready()

    def ready(self):
        """Wait until the current document has registered its tools."""
        self.page.wait_for_function("() => window.toolsSettled.then(() => true)")
        return self

    def tools(self):
        return {tool["name"]: tool for tool in self.page.evaluate(_TOOLS)}

    def call(self, name, arguments=None, /, **named):
        return json.loads(self.page.evaluate(_CALL, [name, {**(arguments or {}), **named}]))
