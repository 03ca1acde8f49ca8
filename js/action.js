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

/** @import { Action, Envelope, Exchange, Reply } from "./protocol.js" */
/** @typedef {{id: number, input: Record<string, unknown>, signal: AbortSignal}} Call */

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
  let { show } = envelope;
  if (show?.url) {
    const url = new URL(show.url, exchange.url);
    const isOurs = url.origin === location.origin && url.protocol === location.protocol;
    show = isOurs ? { ...show, url: url.href } : undefined;
  }
  if (exchange.write && !reply.isError) show ??= {};
  if (!show && reply.error === "login_required" && dependsOnVisitor()) await syncTools();

  const [state, note] = await Promise.all([
    envelope.room ? readChanges(action.name, envelope.room, show?.url) : undefined,
    show && follow(id, show, exchange.url),
  ]);
  if (state) reply.state = state;
  if (note) reply.tab = note;
  if (state || note || before !== reply.url) delete envelope.tokens;
}
