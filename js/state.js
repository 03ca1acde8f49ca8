// get_page_state, and what the tab remembers about the agent's view: the slices it has seen, the
// reads it can continue, and the writes whose outcome it does not know. Only reads are repeated.

import { destination } from "./departure.js";
import { failure, invalidInput } from "./errors.js";
import { currentManifest, dependsOnVisitor, pageReadUrl } from "./manifest.js";
import { Memory } from "./memory.js";
import { address, read } from "./protocol.js";
import { sendAsVisitor } from "./session.js";
import { syncTools } from "./tools.js";

/** @import { Envelope, Exchange } from "./protocol.js" */

const MOST_PROBLEMS = 3;

/** @type {Memory<{exchange: Exchange, position: string}>} */
const cursors = new Memory("cursors", 200);
/** @type {Memory<string>} */
const digests = new Memory("digests", 40);
/** Fingerprints of the writes that may or may not have run. @type {Memory<true>} */
export const inDoubt = new Memory("in-doubt", 50);

/**
 * @param {Record<string, unknown>} input @param {AbortSignal} signal
 * @returns {Promise<Envelope>}
 */
export async function readState({ more, ...unknown }, signal) {
  const names = Object.keys(unknown).slice(0, MOST_PROBLEMS);
  const problems = names.map((name) => [name.slice(0, 30), "unknown; the only argument is more"]);
  if (problems.length) return { reply: invalidInput(Object.fromEntries(problems)) };
  if (more != null && more !== "") return continueRead(String(more), signal);

  const url = upcomingPage();
  if (!url) {
    inDoubt.clear();
    const message = "State is unavailable: this page can't be fetched again.";
    return { reply: failure("refused", "Use the other tools, or open another page.", { message }) };
  }
  const envelope = await read({ kind: "state", url }, signal);
  if (envelope.reply?.error !== "unreachable") inDoubt.clear();
  rememberState(url, envelope);
  if (url === pageReadUrl() && dependsOnVisitor()) await syncTools({ known: envelope.manifest });
  return envelope;
}

/**
 * The slices of a page that the agent has not seen as they are now.
 * @param {string} tool @param {number} room @param {string | undefined} shown the page, if it moves
 * @returns {Promise<Envelope>}
 */
export async function readChanges(tool, room, shown) {
  const moves = shown && address(shown) !== address(location.href);
  const url = moves ? address(shown) : upcomingPage();
  if (!url) return {};
  const known = encodeURIComponent(JSON.stringify(digests.all()));
  const headers = { "WebMCP-Known": known, "WebMCP-Room": String(room) };
  const envelope = await read({ kind: `changes ${tool}`, url, headers });
  rememberState(url, envelope);
  return envelope;
}

/** @param {Exchange} exchange @param {Envelope} envelope */
export function rememberCursors(exchange, envelope) {
  if (exchange.write) return;
  const positions = Object.entries(envelope.cursors ?? {});
  cursors.add(positions.map(([cursor, position]) => [cursor, { exchange, position }]));
}

function upcomingPage() {
  const url = destination();
  return url && address(url) !== address(location.href) ? address(url) : pageReadUrl();
}

/** @param {string} url @param {Envelope} envelope */
function rememberState(url, envelope) {
  digests.add(Object.entries(envelope.digests ?? {}));
  rememberCursors({ kind: "state", method: "GET", url }, envelope);
}

/** @param {string} cursor @param {AbortSignal} signal @returns {Promise<Envelope>} */
async function continueRead(cursor, signal) {
  // Models copy more of the marker than the cursor.
  const saved = cursors.get(/more=([^\s()]+)/.exec(cursor)?.[1] ?? cursor.trim());
  if (!saved)
    return { reply: invalidInput({ more: "unknown or expired cursor; repeat the read" }) };
  const { exchange, position } = saved;
  const headers = { ...exchange.headers, "WebMCP-More": encodeURIComponent(position) };
  const envelope = await sendAsVisitor({ ...exchange, headers }, currentManifest()?.csrf, signal);
  rememberCursors(exchange, envelope);
  delete envelope.reply?.url;
  return envelope;
}
