// Offers the page's tools to a WebMCP host. The loader imports it only where there is one.
// A call always resolves to one plain object: hosts drop the text of a thrown error.

import { callAction, obstacle } from "./action.js";
import { departWhenIdle, watchDepartures } from "./departure.js";
import { watchForDock } from "./dock.js";
import { CHECK_FIRST, failure, invalidInput } from "./errors.js";
import { watchHistory } from "./follow.js";
import { announce } from "./protocol.js";
import { calls } from "./queue.js";
import { readState } from "./state.js";
import { failedTools, publishTo, registeredTools } from "./tools.js";
import { watchTyping } from "./typing.js";
// Named here too, so that the browser fetches every module in one round.
import "./arguments.js";
import "./compare.js";
import "./confirm.js";
import "./manifest.js";
import "./memory.js";
import "./morph.js";
import "./registry.js";
import "./session.js";
import "./update.js";
import "./widgets.js";

/** @import { Call } from "./action.js" */
/** @import { Descriptor, Envelope, Manifest } from "./protocol.js" */
/** @import { Host, Tool } from "./registry.js" */

let lastId = 0;

watchTyping();
watchDepartures();
watchHistory();
watchForDock();

/**
 * Register the page's tools, or bring them up to date.
 * @param {Host} host @param {object} surface the page's `window.__webmcpSurface`
 */
export async function attach(host, surface) {
  Object.assign(surface, { tools: registeredTools, failures: failedTools });
  await publishTo(host, toolsOf);
}

/** @param {Manifest} manifest @returns {Tool[]} */
function toolsOf({ tools, state, csrf }) {
  return [
    ...tools.map((action) => tool(action, (call) => callAction(action, csrf, call))),
    tool(state, ({ input, signal }) => readState(input, signal)),
  ];
}

/** @param {Descriptor} entry @param {(call: Call) => Promise<Envelope>} perform @returns {Tool} */
function tool({ name, title, description, inputSchema, annotations }, perform) {
  const descriptor = { name, ...(title && { title }), description, inputSchema, annotations };
  return { descriptor, run: (input, signal) => run(descriptor, perform, input, signal) };
}

/**
 * @param {Descriptor} descriptor @param {(call: Call) => Promise<Envelope>} perform
 * @param {unknown} input @param {AbortSignal} signal
 */
async function run({ name, annotations }, perform, input, signal = new AbortController().signal) {
  const call = { id: ++lastId, tool: name, input };
  announce("call", call);
  const write = !annotations?.readOnlyHint;
  const queued = performance.now();
  let queueMs = 0;
  /** @type {Envelope} */
  let envelope;
  try {
    // A copy, so that what the person confirms is what is sent.
    const copy = JSON.parse(JSON.stringify(input ?? {}));
    envelope = await calls.run(write, async () => {
      queueMs = performance.now() - queued;
      const isObject = typeof copy === "object" && !Array.isArray(copy);
      const reply = isObject ? obstacle(signal) : invalidInput({ input: "must be an object" });
      return reply ? { reply } : perform({ id: call.id, input: copy, signal });
    });
  } catch (error) {
    reportError(error);
    const reply = write ? failure("outcome_unknown", CHECK_FIRST) : failure("server_error", "Try again.");
    envelope = { reply };
  }
  const { reply = {}, fetchMs = 0, serverTiming = null, tokens } = envelope;
  announce("result", { ...call, reply, queueMs, fetchMs, serverTiming, tokens });
  departWhenIdle();
  return reply;
}
