// Keeps the host's tool list in step with the page and the visitor. It watches the DOM, the history
// and the network, so it needs no library's events.

import { complete, currentManifest, dependsOnVisitor, readTags } from "./manifest.js";
import { announce } from "./protocol.js";
import { Registry } from "./registry.js";
import { openSession } from "./session.js";

/** @import { Manifest } from "./protocol.js" */
/** @import { Host, Run } from "./registry.js" */

// Libraries push the new URL a moment before they swap the page in.
const SWAP_MS = 100;

/** @type {Registry | undefined} */
let registry;
/** @type {Promise<unknown>} */
let settled = Promise.resolve();
/** Settles once the list is that of the page now shown. @type {Promise<unknown>} */
let arrival = Promise.resolve();
let timer = 0;

export const registeredTools = () => registry?.tools() ?? [];
export const failedTools = () => registry?.failures() ?? [];

/** @param {Host} host @param {Run} run */
export function publishTo(host, run) {
  if (!registry) watch();
  if (registry?.host !== host) {
    registry?.update([]);
    registry = new Registry(host, run, announceTools);
  }
  registry.forgetFailures();
  return syncTools({ arrived: true });
}

/**
 * Register what the tags hold at once, and the rest when the server has answered.
 * @param {{known?: Manifest, arrived?: boolean}} [options] `arrived`: the person came to this page
 */
export function syncTools({ known, arrived } = {}) {
  clearTimeout(timer);
  arrived = readTags() || arrived;
  register();
  const sync = settled.then(async () => {
    await complete(known);
    const manifest = currentManifest();
    if (arrived && manifest?.csrf) openSession(manifest.tools);
    await register();
    if (settled === done) announceTools();
  });
  const done = (settled = sync.catch(reportError));
  if (arrived) arrival = done;
  return done;
}

/** The manifest of the page as it is at this moment, so that no call uses another's bindings. */
export function manifestNow() {
  syncIfSwapped();
  return arrival.then(currentManifest);
}

function syncIfSwapped() {
  if (readTags()) syncTools({ arrived: true });
}

function register() {
  const manifest = currentManifest();
  const descriptors = (manifest ? [...manifest.tools, manifest.state] : []).map(
    ({ name, title, description, inputSchema, annotations }) => {
      return { name, ...(title && { title }), description, inputSchema, annotations };
    },
  );
  return registry?.update(descriptors);
}

function announceTools() {
  announce("tools", { tools: registeredTools().map(({ name }) => name) });
}

function watch() {
  const changes = { childList: true, characterData: true, subtree: true };
  new MutationObserver(syncIfSwapped).observe(document, changes);
  /** @type {any} */ (window).navigation?.addEventListener("currententrychange", () =>
    setTimeout(syncIfSwapped, SWAP_MS),
  );
  addEventListener("pageshow", (event) => event.persisted && syncTools({ arrived: true }));

  // The person may have signed in elsewhere, or changed something through the page's own script.
  const recheck = () => {
    clearTimeout(timer);
    if (dependsOnVisitor()) timer = setTimeout(syncTools, SWAP_MS);
  };
  document.addEventListener("visibilitychange", () => document.hidden || recheck());
  let acted = false;
  for (const type of ["click", "submit", "change"]) {
    addEventListener(type, () => (acted = true), true);
  }
  new PerformanceObserver((list) => {
    const entries = /** @type {PerformanceResourceTiming[]} */ (list.getEntries());
    if (acted && entries.some(({ initiatorType }) => /fetch|xmlhttp/.test(initiatorType))) {
      acted = false;
      recheck();
    }
  }).observe({ type: "resource" });
}
