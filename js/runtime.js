// Offers the page's tools to a WebMCP host. The loader imports it only where there is one.
// A call always resolves to one plain object: hosts drop the text of a thrown error.

import { callAction, obstacle } from "./action.js";
import { departWhenIdle, watchDepartures } from "./departure.js";
import { watchForDock } from "./dock.js";
import { failure, interrupted, invalidInput } from "./errors.js";
import { watchHistory } from "./follow.js";
import { announce } from "./protocol.js";
import { calls } from "./queue.js";
import { readState } from "./state.js";
import { failedTools, manifestNow, publishTo, registeredTools } from "./tools.js";
import { watchTyping } from "./typing.js";
// Named here too, so that the browser fetches every module in one round.
import "./arguments.js";
import "./compare.js";
import "./confirm.js";
import "./manifest.js";
import "./memory.js";
import "./morph.js";
import "./pins.js";
import "./registry.js";
import "./session.js";
import "./update.js";
import "./widgets.js";

/** @import { Call } from "./action.js" */
/** @import { Descriptor, Envelope, Manifest } from "./protocol.js" */
/** @import { Host } from "./registry.js" */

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
  await publishTo(host, run);
}

/** @param {Descriptor} tool @param {unknown} input @param {AbortSignal} signal */
async function run({ name, annotations }, input, signal = new AbortController().signal) {
  const call = { id: ++lastId, tool: name, input };
  announce("call", call);
  const write = !annotations?.readOnlyHint;
  const queued = performance.now();
  let queueMs = 0;
  /** @type {Envelope} */
  let envelope;
  try {
    // Both are fixed now: an earlier call may move the page, and the host keeps its object.
    const page = manifestNow();
    const copy = JSON.parse(JSON.stringify(input ?? {}));
    envelope = await calls.run(write, async () => {
      const manifest = await page;
      queueMs = performance.now() - queued;
      return perform(manifest, name, { id: call.id, input: copy, signal });
    });
  } catch (error) {
    reportError(error);
    envelope = { reply: interrupted(write) };
  }
  const { reply = {}, fetchMs = 0, serverTiming = null, tokens } = envelope;
  announce("result", { ...call, reply, queueMs, fetchMs, serverTiming, tokens });
  departWhenIdle();
  return reply;
}

/**
 * @param {Manifest | null} manifest @param {string} name @param {Call} call
 * @returns {Promise<Envelope> | Envelope}
 */
function perform(manifest, name, call) {
  const { input, signal } = call;
  const isObject = typeof input === "object" && !Array.isArray(input);
  const reply = isObject ? obstacle(signal) : invalidInput({ input: "must be an object" });
  if (reply) return { reply };
  if (name === manifest?.state.name) return readState(input, signal);
  const action = manifest?.tools.find((tool) => tool.name === name);
  if (action) return callAction(action, manifest?.csrf, call);
  const message = "The page no longer has this tool.";
  return { reply: failure("refused", "Nothing ran. List the tools again.", { message }) };
}
