// The page's half of host.py. It runs first in every document, and works with whichever
// `modelContext` the document has: the browser's, the shim or the page's own polyfill.
(() => {
  const PROBE = "webmcp_bench_probe";
  const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  const { setTimeout } = window;

  /** @returns {any} */
  const context = () =>
    /** @type {any} */ (document).modelContext ?? /** @type {any} */ (navigator).modelContext;
  const first = context();
  // Kept from before a profiler wraps it, so that the probe is in no profile.
  const firstRegister = first?.registerTool?.bind(first);

  let changes = 0;
  const changed = () => void changes++;
  const everything = { subtree: true, childList: true, attributes: true, characterData: true };
  new MutationObserver(changed).observe(document, everything);
  /** @type {any} */ (window).navigation?.addEventListener("navigate", changed);

  // A declarative form without `toolautosubmit` waits for the person, who is not here.
  first?.addEventListener?.("toolactivated", () =>
    setTimeout(() => {
      const button = document.querySelector("form:not([toolautosubmit]) :tool-submit-active");
      if (button instanceof HTMLElement) button.click();
    }),
  );

  /** @returns {Promise<any[]>} */
  const listed = async () => (await context()?.getTools?.().catch(() => [])) ?? [];

  /** The document that registered a tool. @param {any} tool */
  const owner = (tool) => {
    try {
      return tool.window?.__webmcpHost?.id ?? id;
    } catch {
      return id; // A cross-origin frame.
    }
  };

  /** @type {Promise<boolean> | undefined} */
  let takesObjects;

  /** Hosts take input as an object or as JSON text. Find out on a tool that does nothing. */
  async function probe() {
    const host = context();
    const register = host === first ? firstRegister : host.registerTool.bind(host);
    const removal = new AbortController();
    let arrived = false;
    /** @param {any} input */
    const execute = async (input) => String((arrived = input?.probe === true));
    try {
      await register({ name: PROBE, description: PROBE, execute }, { signal: removal.signal });
      const tool = (await listed()).find(({ name }) => name === PROBE);
      await host.executeTool(tool, { probe: true });
    } catch {
      // The host refused an object.
    }
    removal.abort();
    return arrived;
  }

  const api = {
    id,
    document: () => id,

    kind() {
      const host = context();
      if (!host) return "none";
      if (host.isBenchShim) return "shim";
      return String(host.getTools).includes("[native code]") ? "native" : "polyfill";
    },

    async tools() {
      return (await listed())
        .filter(({ name }) => name !== PROBE)
        .map((tool) => ({
          name: tool.name,
          title: tool.title || null,
          description: tool.description,
          input_schema: (typeof tool.inputSchema === "string"
            ? JSON.parse(tool.inputSchema || "null")
            : tool.inputSchema) ?? { type: "object", properties: {} },
          annotations: tool.annotations ?? {},
          document: owner(tool),
        }));
    },

    /** Whether a listed tool can still be called. @param {string} name @param {string} from */
    async prepare(name, from) {
      const found = (await listed()).some((tool) => tool.name === name && owner(tool) === from);
      if (found) await (takesObjects ??= probe());
      return found;
    },

    /**
     * Null if the tool's document is gone. Playwright asks again after a navigation, and so the
     * call must not find a new document's tool of the same name.
     * @param {string} name @param {string} from @param {object} input
     */
    async call(name, from, input) {
      const tool = (await listed()).find((tool) => tool.name === name && owner(tool) === from);
      if (!tool) return null;
      const argument = (await takesObjects) ? input : JSON.stringify(input);
      try {
        const text = await context().executeTool(tool, argument);
        if (text == null) return null;
        const outcome = { text: String(text) };
        // This leaves at once, and so gets out ahead of a navigation that the tool began.
        /** @type {any} */ (window).__webmcpDeliver(outcome);
        return outcome;
      } catch (error) {
        return { error: String(error) };
      }
    },

    /** After a pause, a value that differs whenever the page has changed. @param {number} ms */
    async pulse(ms) {
      await new Promise((resolve) => setTimeout(resolve, ms));
      const names = (await listed()).map(({ name }) => name);
      return { loading: document.readyState !== "complete", mark: [id, changes, names] };
    },

    text: () => document.body?.innerText ?? "",

    /** @param {string} pattern @param {string} text */
    search(pattern, text) {
      try {
        const match = new RegExp(pattern).exec(text);
        return { found: match && (match[1] ?? match[0]) };
      } catch (error) {
        return { error: String(error) };
      }
    },
  };
  Object.defineProperty(window, "__webmcpHost", { value: api });
})();
