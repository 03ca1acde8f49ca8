// The tools that this script has given the host, each under its own AbortController.
// An unchanged tool stays registered, a tool with a call under way is not removed, and one failure
// does not touch the other tools, or those that the page registers by itself.

/** @import { Descriptor, Reply } from "./protocol.js" */
/**
 * @typedef {{registerTool(tool: object, options: {signal: AbortSignal}): unknown}} Host
 * @typedef {(tool: Descriptor, input: unknown, signal?: AbortSignal) => Promise<Reply>} Run
 * @typedef {{descriptor: Descriptor, controller: AbortController, running: number,
 *   error?: string, registered?: Promise<void>}} Entry
 */

export class Registry {
  /** @type {Map<string, Entry>} */
  #entries = new Map();
  /** @type {Map<string, Descriptor>} */
  #wanted = new Map();
  #run;
  #onLateChange;

  /**
   * @param {Host} host
   * @param {Run} run @param {() => void} onLateChange after a deferred change
   */
  constructor(host, run, onLateChange) {
    this.host = host;
    this.#run = run;
    this.#onLateChange = onLateChange;
  }

  /** Make the host's list match, and wait until it does. @param {Descriptor[]} tools */
  async update(tools) {
    this.#wanted = new Map(tools.map((tool) => [tool.name, tool]));
    for (const name of new Set([...this.#entries.keys(), ...this.#wanted.keys()])) {
      this.#reconcile(name);
    }
    await Promise.all([...this.#entries.values()].map(({ registered }) => registered));
  }

  tools() {
    return [...this.#entries.values()].filter(({ error }) => !error).map((e) => e.descriptor);
  }

  failures() {
    return [...this.#entries].flatMap(([tool, { error }]) => (error ? [{ tool, error }] : []));
  }

  /** Let the next update try the failed tools again. */
  forgetFailures() {
    for (const { tool } of this.failures()) this.#entries.delete(tool);
  }

  /** Say whether the host's list changed. @param {string} name */
  #reconcile(name) {
    const entry = this.#entries.get(name);
    const tool = this.#wanted.get(name);
    if (JSON.stringify(entry?.descriptor) === JSON.stringify(tool)) return false;
    // Chrome 152 rejects a call whose tool is removed while it runs.
    if (entry?.running) return false;
    entry?.controller.abort();
    this.#entries.delete(name);
    if (tool) {
      /** @type {Entry} */
      const added = { descriptor: tool, controller: new AbortController(), running: 0 };
      this.#entries.set(name, added);
      added.registered = this.#register(added);
    }
    return true;
  }

  /** @param {Entry} entry */
  async #register(entry) {
    const { descriptor, controller } = entry;
    /** @param {unknown} input @param {{signal?: AbortSignal}} [options] */
    const execute = (input, options) => {
      entry.running++;
      const reply = this.#run(descriptor, input, options?.signal);
      return reply.finally(() => setTimeout(() => this.#leave(entry)));
    };
    try {
      await this.host.registerTool({ ...descriptor, execute }, { signal: controller.signal });
    } catch (error) {
      if (controller.signal.aborted) return;
      entry.error = String(error);
      console.warn(`WebMCP: ${descriptor.name} was not registered.`, error);
    }
  }

  /** @param {Entry} entry */
  async #leave(entry) {
    const { name } = entry.descriptor;
    entry.running--;
    if (!this.#reconcile(name)) return;
    await this.#entries.get(name)?.registered;
    this.#onLateChange();
  }
}
