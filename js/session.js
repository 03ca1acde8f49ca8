// The framework's CSRF token. A request is sent a second time only when the token check refused it
// before the view, and only for the user that this tab was acting for.

import { boundUrl } from "./arguments.js";
import { cancelled, failure, interrupted } from "./errors.js";
import { randomKey, read, send } from "./protocol.js";

/** @import { Action, Envelope, Exchange, Session } from "./protocol.js" */

/** @type {Promise<Session | undefined>} */
let known = Promise.resolve(undefined);

/** Learn who is signed in as the page is shown. @param {Action[]} actions */
export function openSession(actions) {
  const url = actions
    .filter(({ method }) => method !== "GET")
    .map(boundUrl)
    .find(Boolean);
  known = Promise.resolve(undefined);
  if (url) renew(url);
}

/** @param {string} url */
function renew(url) {
  const asked = read({ kind: "session", url });
  const before = known;
  known = asked.then(({ session }) => session ?? before);
  return asked;
}

/**
 * @param {Exchange} exchange @param {boolean | undefined} needsToken @param {AbortSignal} signal
 * @returns {Promise<Envelope>}
 */
export async function sendAsVisitor(exchange, needsToken, signal) {
  if (!needsToken || (exchange.method === "GET" && !exchange.write)) {
    return attempt(exchange, undefined, signal);
  }
  let session = await known;
  if (!session) {
    const asked = await renew(exchange.url);
    if (!asked.session) return { reply: asked.reply ?? interrupted(false) };
    session = asked.session;
  }
  let envelope = await attempt(exchange, session, signal);
  if (envelope.retry === "csrf") {
    const fresh = (await renew(exchange.url)).session;
    if (!fresh) return envelope;
    envelope = fresh.user === session.user ? await attempt(exchange, fresh, signal) : userChanged();
  }
  // The agent now asks the person to sign in, so the next write is for whoever does.
  if (envelope.reply?.error === "login_required") known = Promise.resolve(undefined);
  // The write may have signed someone in or out. Only the next write waits for the answer.
  if (exchange.write && !envelope.reply?.isError) renew(exchange.url);
  return envelope;
}

/**
 * @param {Exchange} exchange @param {Session | undefined} session @param {AbortSignal} signal
 * @returns {Promise<Envelope>}
 */
async function attempt(exchange, session, signal) {
  if (signal.aborted) return { reply: cancelled() };
  const headers = { ...exchange.headers, ...session?.headers };
  if (!exchange.write) return read({ ...exchange, headers }, signal);
  return send({ ...exchange, headers: { ...headers, "Idempotency-Key": randomKey() } }, signal);
}

/** @returns {Envelope} */
function userChanged() {
  const message = "The signed-in user changed, or signed out.";
  const retry = "Nothing ran. Ask the person to sign in as they intend, then call again.";
  return { reply: failure("login_required", retry, { message }) };
}
