// Error replies that the page makes up itself.
// "Nothing ran." is said only of a call that was never sent. The browser may send a write twice,
// so a refusal from anything but the SDK proves nothing about the first copy.

/** @import { Reply } from "./protocol.js" */

const CHECK_FIRST = "It may have run. Check get_page_state before calling again.";
const SIGN_IN = "Ask the person to sign in.";

/** @type {Record<number, [error: string, advice: string]>} */
const BY_STATUS = {
  401: ["login_required", SIGN_IN],
  402: ["payment_required", "Ask the person to pay."],
  403: ["forbidden", "This visitor is not allowed."],
  404: ["not_found", "Check the arguments."],
  410: ["not_found", "Check the arguments."],
  413: ["too_large", "Send less."],
  414: ["too_large", "Send less."],
  429: ["rate_limited", "Wait before calling again."],
  431: ["too_large", "Send less."],
};

/** @param {string} error @param {string} retry @param {object} [details] @returns {Reply} */
export function failure(error, retry, details) {
  return { isError: true, error, ...details, retry };
}

/** @param {Record<string, string>} problems */
export function invalidInput(problems) {
  return failure("invalid_input", "Nothing ran. Fix these and call again.", { problems });
}

export function cancelled() {
  return failure("declined", "Nothing ran.", { message: "The call was cancelled." });
}

/** The reply to a request that got no whole answer. @param {boolean} write */
export function interrupted(write) {
  if (write) return failure("outcome_unknown", CHECK_FIRST, { message: "No answer came." });
  return failure("unreachable", "The server did not answer. Call again.");
}

/**
 * The reply to an answer that is not the SDK's. Its body is never passed on.
 * @param {Response} response @param {boolean} write
 */
export function foreign(response, write) {
  const { status } = response;
  if (response.type === "opaqueredirect") {
    const message = "Redirected, perhaps to sign in.";
    if (!write) return failure("login_required", SIGN_IN, { message });
    return failure("outcome_unknown", `${SIGN_IN} ${CHECK_FIRST}`, { message });
  }
  const details = { message: `HTTP ${status}` };
  if (status in BY_STATUS) {
    const [error, usual] = BY_STATUS[status];
    const advice = waitAdvice(response) ?? usual;
    return failure(error, write ? `${advice} ${CHECK_FIRST}` : advice, details);
  }
  if (write) return failure("outcome_unknown", CHECK_FIRST, details);
  const error = [502, 503, 504].includes(status) ? "unreachable" : "server_error";
  return failure(error, waitAdvice(response) ?? "Try again later.", details);
}

/** `Retry-After` holds seconds or a date. @param {Response} response */
function waitAdvice(response) {
  const after = response.headers.get("Retry-After") ?? "";
  const seconds = /^\d+$/.test(after) ? Number(after) : (Date.parse(after) - Date.now()) / 1000;
  return seconds > 0 ? `Wait ${Math.ceil(seconds)} s before calling again.` : null;
}
