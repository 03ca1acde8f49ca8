// Makes the tab show what a person doing the same would see: in place where that is the whole
// truth, and by a real navigation otherwise. It never leaves the origin or discards typing.

import { liveRegions } from "./compare.js";
import { destination, setDestination } from "./departure.js";
import { currentManifest, dependsOnVisitor, pageReadUrl } from "./manifest.js";
import { PATIENCE_MS, address, announce, read } from "./protocol.js";
import { Queue } from "./queue.js";
import { syncTools } from "./tools.js";
import { unsaved } from "./typing.js";
import { keepTags, parse, planBody, planRegions } from "./update.js";

/** @import { Envelope, Show } from "./protocol.js" */

// The server leaves 16 tokens for one of these.
const TYPING = "Out of date, to keep the person's unsaved typing.";
const ELSEWHERE = "Stayed: that URL leads to another site.";
const STUCK = "Out of date: it could not be refreshed.";

const updates = new Queue();
let newest = 0;

/**
 * @param {number} call the call's number; an older call never undoes a newer one's page
 * @param {Show} show with neither `url` nor `html`, the page is refreshed
 * @param {string} route the URL that was called
 * @returns {Promise<string | void>} a note for the agent if the tab is out of date
 */
export function follow(call, show, route) {
  return updates.run(true, async () => {
    if (call < newest) return;
    newest = call;
    const note = await choose(show, route).catch((error) => {
      reportError(error);
      return STUCK;
    });
    if (note) {
      announce("stale", { url: show.url ?? location.href });
      if (dependsOnVisitor()) await syncTools();
    }
    return note;
  });
}

/** Back and Forward between the entries that `record` made. */
export function watchHistory() {
  let shown = address(location.href);
  /** @type {any} */ (window).navigation?.addEventListener(
    "currententrychange",
    (/** @type {any} */ event) => (shown = address(event.from.url)),
  );
  addEventListener("popstate", ({ state }) => {
    const onlyScrolled = "navigation" in window && shown === address(location.href);
    if (state?.webmcp && !onlyScrolled) {
      updates.run(true, () => visit(location.href, undefined, pathOf(shown)));
    }
  });
}

/** @param {Show} show @param {string} route */
async function choose({ url, html, manifest }, route) {
  if (url && manifest?.once) {
    if (await showInPlace(url, { html, manifest }, false)) return;
    return unsaved().length ? TYPING : STUCK;
  }
  if (url) return visit(url, html);
  if (html !== undefined) return showPosted(html, route);
  if (destination()) return;
  return currentManifest()?.once ? refreshFromStateUrl() : visit(location.href);
}

/** @param {string} url @param {string} [html] @param {string} shownPath */
async function visit(url, html, shownPath = location.pathname) {
  const from = address(location.href);
  if (liveRegions(document).length && !currentManifest()?.once) {
    /** @type {Envelope} */
    const page = html === undefined ? await read({ kind: "page", url }) : { html };
    if (from !== address(location.href)) return;
    // Navigating now would swap a working page for an error page.
    if (/unreachable|server_error/.test(page.reply?.error ?? "")) return STUCK;
    if (page.moved && !page.moved.startsWith("/")) return ELSEWHERE;
    if (await showInPlace(url, page, pathOf(url) === shownPath)) return;
  }
  if (unsaved().length) {
    setDestination(null);
    return TYPING;
  }
  setDestination(url);
}

/**
 * Say whether the page now shows all that a visit would.
 * @param {string} url @param {Envelope} page @param {boolean} samePath @returns {Promise<boolean>}
 */
async function showInPlace(url, { html, consumes, manifest }, samePath) {
  const next = html === undefined ? null : parse(html);
  // A page that can be fetched only once has now been fetched.
  const update = next && (manifest?.once ? planBody(next) : planRegions(next, samePath));
  if (!update) return false;
  if (!update.whole) {
    if (samePath) update.apply(url);
    return false;
  }
  // Flash messages are used up only now that they are sure to be seen.
  if (consumes && !manifest?.once) {
    return showInPlace(url, { html: await ordinaryGet(url), manifest }, samePath);
  }
  setDestination(null);
  update.apply(url, () => record(url));
  await syncTools({ known: manifest });
  return true;
}

/** @param {string} url */
async function ordinaryGet(url) {
  const response = await fetch(url, {
    headers: { Accept: "text/html" },
    cache: "no-store",
    redirect: "manual",
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  return response.ok ? response.text() : undefined;
}

/**
 * Show a page that a POST rendered, which has no URL.
 * @param {string} html @param {string} route
 */
async function showPosted(html, route) {
  const next = parse(html);
  if (!next) return STUCK;
  // A form that posts to its own page leaves that page's state readable.
  if (pathOf(route) === location.pathname) keepTags(next);
  const regions = planRegions(next, false);
  const update = regions?.whole ? regions : planBody(next);
  if (!update) return TYPING;
  setDestination(null);
  update.apply(location.href);
  await syncTools();
}

/** A page that can't be reloaded still gets the live regions of its `state_url`. */
async function refreshFromStateUrl() {
  const url = pageReadUrl();
  if (!url || !liveRegions(document).length) return STUCK;
  const { html } = await read({ kind: "page", url });
  const next = html === undefined ? null : parse(html);
  if (!next) return STUCK;
  keepTags(next);
  const update = planRegions(next, true);
  update?.apply(url);
  if (!update?.whole) return STUCK;
  await syncTools();
}

/** Put a page shown in place into the history. @param {string} url */
function record(url) {
  if (address(url) === address(location.href)) return;
  const moved = pathOf(url) !== location.pathname;
  history.replaceState({ ...history.state, webmcp: true }, "");
  history.pushState({ webmcp: true }, "", url);
  if (moved) scrollTo(0, 0);
}

/** @param {string} url */
function pathOf(url) {
  return new URL(url, location.href).pathname;
}
