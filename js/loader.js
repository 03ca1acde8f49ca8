// All that a visitor without WebMCP downloads. Keep it under 1,400 bytes gzipped.

const RECHECK_MS = 200;
const RECHECKS = 50;
const scope = /** @type {any} */ (window);

/** Start the runtime if there is a host, and say whether there is. */
async function refresh() {
  const host = scope.document.modelContext ?? scope.navigator.modelContext;
  if (!host?.registerTool) return false;
  await (await import("./runtime.js")).attach(host, scope.__webmcpSurface);
  return true;
}

async function load() {
  // Chromium reads the token only in the head.
  document.head.append(...document.querySelectorAll("body meta[http-equiv=origin-trial]"));
  try {
    const tag = document.querySelector("script[data-webmcp]");
    const asked = new URLSearchParams(location.search).has("perf") || localStorage["webmcp-perf"];
    if (asked && JSON.parse(tag?.textContent ?? "{}").profiler !== false) {
      await import("./profiler.js");
    }
  } catch (error) {
    console.warn("WebMCP: the profiler did not start.", error);
  }
  for (let left = RECHECKS; !(await refresh()) && left; left--) {
    await new Promise((resolve) => setTimeout(resolve, RECHECK_MS));
  }
}

// After a deploy, a swapped-in page can bring a second copy under a new URL.
if (!scope.__webmcpSurface) {
  scope.__webmcpSurface = { tools: () => [], failures: () => [], refresh };
  load();
}

export {};
