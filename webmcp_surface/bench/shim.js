// A WebMCP host for a Chromium that has none. It steps aside for the browser's own, and follows
// it in what a caller gets back, except that a thrown error keeps its message. It also takes the
// earlier drafts' calls, on `navigator` too. It has no declarative forms and sees one frame.
(() => {
  /** @typedef {{name: string, description: string, execute: Function, [key: string]: any}} Tool */
  if (/** @type {any} */ (document).modelContext?.executeTool) return;

  /** @type {Map<string, Tool>} */
  const tools = new Map();

  class ShimContext extends EventTarget {
    isBenchShim = true;

    /** @param {Tool} tool @param {{signal?: AbortSignal}} [options] */
    async registerTool(tool, { signal } = {}) {
      if (typeof tool.execute !== "function" || tool.description === undefined) {
        throw new TypeError("A tool needs a description and an execute function");
      }
      if (tools.has(tool.name) || !tool.description || !/^[\w.-]{1,128}$/.test(tool.name)) {
        throw new DOMException(`Duplicate or invalid tool ${tool.name}`, "InvalidStateError");
      }
      signal?.throwIfAborted();
      const schema = tool.inputSchema && JSON.parse(JSON.stringify(tool.inputSchema));
      const entry = { ...tool, inputSchema: schema };
      tools.set(tool.name, entry);
      signal?.addEventListener("abort", () => {
        if (tools.get(tool.name) === entry) this.unregisterTool(tool.name);
      });
      this.dispatchEvent(new Event("toolchange"));
    }

    /** @param {string} name */
    unregisterTool(name) {
      if (tools.delete(name)) this.dispatchEvent(new Event("toolchange"));
    }

    /** @param {{tools?: Tool[]}} [context] */
    provideContext(context) {
      this.clearContext();
      return Promise.all((context?.tools ?? []).map((tool) => this.registerTool(tool)));
    }

    clearContext() {
      for (const name of [...tools.keys()]) this.unregisterTool(name);
    }

    async getTools() {
      return [...tools.values()]
        .map(({ name, title, description, inputSchema, annotations }) => {
          return { name, title, description, inputSchema, annotations, origin, window };
        })
        .sort((a, b) => (a.name < b.name ? -1 : 1));
    }

    /** @param {{name: string}} listed @param {object} input
     * @param {{signal?: AbortSignal}} options */
    async executeTool({ name }, input = {}, { signal = new AbortController().signal } = {}) {
      const tool = tools.get(name);
      if (!tool) throw new DOMException(`No tool ${name}`, "NotFoundError");
      const result = await tool.execute(structuredClone(input), { signal });
      if (result === "") return "Operation succeeded";
      return typeof result === "string" ? result : String(JSON.stringify(result));
    }
  }

  const descriptor = { value: new ShimContext(), configurable: true, writable: true };
  Object.defineProperty(document, "modelContext", descriptor);
  Object.defineProperty(navigator, "modelContext", descriptor);
})();
