// One call to an action, from its arguments to the page that follows it.
// Once the view has answered, nothing that goes wrong in the page changes the outcome.

import { prepare } from "./arguments.js";
import { askPerson } from "./confirm.js";
import { destination, isLeaving } from "./departure.js";
import { cancelled, failure, invalidInput } from "./errors.js";
import { follow } from "./follow.js";
import { dependsOnVisitor } from "./manifest.js";
import { address, fingerprint } from "./protocol.js";
import { sendAsVisitor } from "./session.js";
import { inDoubt, readChanges, rememberCursors } from "./state.js";
import { syncTools } from "./tools.js";

/** @import { Action, Envelope, Exchange, Reply, Show } from "./protocol.js" */
/** @typedef {{id: number, input: Record<string, unknown>, signal: AbortSignal}} Call */

const MOST_HOPS = 5;

/** Why a call can't be sent now, if it can't. @param {AbortSignal} signal */
export function obstacle(signal) {
  if (signal.aborted) return cancelled();
  return isLeaving()
    ? failure("unreachable", "Nothing ran. The page is loading; call again.")
    : null;
}

/**
 * @param {Action} action @param {boolean | undefined} needsToken @param {Call} call
 * @returns {Promise<Envelope>}
 */
export async function callAction(action, needsToken, { id, input, signal }) {
  const prepared = prepare(action, input);
  if (prepared.problems) return { reply: invalidInput(prepared.problems) };
  const { exchange } = prepared;
  const mark = exchange.write ? fingerprint([action.name, action.url, input]) : "";
  if (inDoubt.get(mark)) {
    const message = "The same call was interrupted and may have run.";
    return { reply: failure("refused", "Check get_page_state before calling again.", { message }) };
  }
  if (action.confirm) {
    const agreed = await askPerson(action, input, signal);
    const declined = failure("declined", "Nothing ran. The person said no; don't ask again.");
    const reply = obstacle(signal) ?? (agreed ? null : declined);
    if (reply) return { reply };
  }

  // Noted before it is sent, as the page may be gone before the answer comes.
  if (exchange.write) inDoubt.add([[mark, true]]);
  const envelope = await sendAsVisitor(exchange, needsToken, signal);
  const reply = (envelope.reply ??= {});
  if (reply.error !== "outcome_unknown") inDoubt.delete(mark);
  if (reply.error === "payment_required" && action.price) reply.price ??= action.price;
  rememberCursors(exchange, envelope);
  await showOutcome(id, action, exchange, envelope, reply).catch(reportError);
  return envelope;
}

/**
 * Move the tab, and add to the reply what only the page knows.
 * @param {number} id @param {Action} action @param {Exchange} exchange
 * @param {Envelope} envelope @param {Reply} reply
 */
async function showOutcome(id, action, exchange, envelope, reply) {
  const before = reply.url;
  if (reply.url && address(reply.url) === address(destination() ?? location.href)) delete reply.url;
  let show = envelope.show && withinOrigin(envelope.show, exchange.url);
  if (envelope.room) show = await attachChanges(action.name, envelope.room, reply, show);
  if (exchange.write && !reply.isError) show ??= {};
  if (!show && reply.error === "login_required" && dependsOnVisitor()) await syncTools();

  const note = show && (await follow(id, show, exchange.url));
  if (note) reply.tab = note;
  if (envelope.room || note || before !== reply.url) delete envelope.tokens;
}

/**
 * Add the changed state of the page that the redirects end at, and give what to show.
 * @param {string} tool @param {number} room @param {Reply} reply @param {Show | undefined} show
 * @returns {Promise<Show | undefined>}
 */
async function attachChanges(tool, room, reply, show) {
  let url = show?.url;
  for (let hop = 0; hop < MOST_HOPS; hop++) {
    const { moved, html, manifest, reply: changes } = await readChanges(tool, room, url);
    if (changes?.state) reply.state = { ...changes.state, .../** @type {object} */ (reply.state) };
    if (!url) break;
    // The read has spent a one-time link.
    if (html !== undefined) return { url, html, manifest };
    if (!moved) break;
    reply.url = moved;
    url = withinOrigin({ url: moved }, url)?.url;
    if (!url) return undefined;
  }
  // The tab takes each step for real, as one of them may set a cookie.
  return show;
}

/** Nothing, if it leads to another origin. @param {Show} show @param {string} base */
function withinOrigin(show, base) {
  if (!show.url) return show;
  const url = new URL(show.url, base);
  const isOurs = url.origin === location.origin && url.protocol === location.protocol;
  return isOurs ? { ...show, url: url.href } : undefined;
}
