// Records one span for each WebMCP tool call, on any page.
// - This file and its parts under profiler/ each run as a classic script or as a module, so joined
//   end to end they are one script. Otherwise the parts are imported; recording never waits.
// - A tool's `this`, arguments, result and error pass through untouched.
// - A span holds numbers, the tool's name and our own words: never text from the call.
// - Times are milliseconds since the session's first document began.

/** @import { Context, Core, Entry, Hooks, Options, Span, Tool } from "./profiler/types.js" */
(() => {
  "use strict";
  const page = /** @type {any} */ (window);
  if (page.attachProfiler) return;

  const [KEY, FORMAT] = ["webmcp-perf", "webmcp-perf-report/1"];
  const DEFAULTS = { buffer: 500, relay: true, standIn: true };
  const CONTENT = ["text", "image", "audio", "resource", "resource_link"];
  const ERRORS = `invalid_input refused declined login_required forbidden not_found payment_required
    rate_limited too_large server_error unreachable outcome_unknown`.split(/\s+/);
  const IMAGE_URL = /data:image\/[\w+.-]{1,20};base64,[\w+/=]*/g;
  const PHASE = /\b(validate|view|encode|total);dur=([\d.]+)/g;
  const SUMMED = /** @type {const} */ (["wallMs", "resultBytes", "estTokens"]);
  const { defineProperty, getOwnPropertyDescriptor } = Object;
  const encoder = new TextEncoder();
  const wrappers = new WeakSet();
  /** @type {typeof window.attachProfiler.parts} */ const parts = {};
  /** @type {Map<string, Hooks>} The parts that have started. */ const hooks = new Map();
  /** @type {Map<string, number>} Of each tool's last result. */ const hashes = new Map();
  /** @type {Map<Span, object>} */ const bodies = new Map();
  /** @type {Core} */ let core;
  /** @type {AbortController | undefined} Set while attached. */ let attached;
  let [scratch, timer, registered] = [new Uint8Array(), 0, false];

  const round = (/** @type {number} */ ms) => Math.round(ms * 1000) / 1000;
  const now = () => round(performance.now() + core.offset);
  const measureName = (/** @type {Span} */ span) => `webmcp:${span.tool}#${span.seq}`;
  const kindOf = (/** @type {unknown} */ error) =>
    error instanceof DOMException && error.code ? error.name : "thrown";
  const textOf = (/** @type {unknown} */ value) =>
    typeof value === "string" ? value : (attempt(() => JSON.stringify(value)) ?? "");
  const onDetach = (/** @type {() => void} */ f) => (core.signal.addEventListener("abort", f), f);
  /** Storage may be denied, and a value circular. @template T @param {() => T} step */
  const attempt = (step) => { try { return step(); } catch { return undefined; } };
  const clearStorage = () => attempt(() => delete sessionStorage[KEY] && delete localStorage[KEY]);

  /** The UTF-8 length. The bytes stay in `scratch`. @param {string} text */
  function weigh(text) {
    if (scratch.length < text.length * 3 + 4) scratch = new Uint8Array(text.length * 4 + 4);
    return encoder.encodeInto(text, scratch).written;
  }

  /** @param {Tool} tool @param {unknown} input */
  function begin(tool, input) {
    const { session, running } = core;
    const idleSince = running.size ? null : session.ledger.lastSettledAt;
    /** @type {Span} */
    const span = {
      tool: String(tool.name), seq: session.nextSeq++, invokedAt: 0, settledAt: Infinity, wallMs: 0,
      blockingMs: 0, gapSincePrevCallMs: null, queueDelayMs: null, fetchMs: null, server: null,
      inputBytes: weigh(textOf(input)), resultBytes: 0, contentTypes: {}, imageBytes: 0,
      estTokens: 0, tokenMethod: "bytes/4", repeated: false, schemaValid: null, frameDrops: null,
      memoryDeltaBytes: null, isError: false, error: null, synthetic: !!core.options.synthetic,
    };
    running.set(span, input);
    for (const part of hooks.values()) attempt(() => part.begin?.(span, tool, input));
    const at = (span.invokedAt = now());
    if (idleSince !== null) span.gapSincePrevCallMs = round(Math.max(0, at - idleSince));
    session.ledger.firstCallAt ??= at;
    return span;
  }

  /** @param {Span} span @param {unknown} result @param {string} [failure] */
  function settle(span, result, failure) {
    const { session: { ledger, spans }, running, options: { buffer, capture } } = core;
    const input = running.get(span);
    if (!running.delete(span)) return;
    span.settledAt = ledger.lastSettledAt = now();
    span.wallMs = round(span.settledAt - span.invokedAt);
    for (const part of hooks.values()) part.settle?.(span);
    if (failure) span.error = failure;
    else attempt(() => describe(span, result));
    span.isError = span.error !== null;
    if (capture) bodies.set(span, { input, result });
    ledger.totals.calls += 1;
    ledger.totals.errors += Number(span.isError);
    for (const key of SUMMED) ledger.totals[key] += span[key];
    ledger.totals.hostGapMs += span.gapSincePrevCallMs ?? 0;
    const start = Math.max(0, span.invokedAt - core.offset);
    performance.measure(measureName(span), { start, duration: span.wallMs });
    if (spans.push(span) > buffer) spans.splice(0, spans.length - buffer).forEach(forget);
    changed(span);
  }

  function forget(/** @type {Span} */ span) {
    performance.clearMeasures(measureName(span));
    bodies.delete(span);
  }

  /** @param {Span} span @param {any} result */
  function describe(span, result) {
    const text = textOf(result);
    const bytes = (span.resultBytes = weigh(text));
    if (span.tokenMethod === "bytes/4") span.estTokens = Math.ceil(bytes / 4);
    const words = new Int32Array(scratch.fill(0, bytes, bytes + 4).buffer, 0, (bytes + 3) >> 2);
    let hash = bytes;
    for (let i = 0; i < words.length; i++) hash = (((hash << 5) ^ (hash >>> 27)) + words[i]) | 0;
    span.repeated = hashes.get(span.tool) === hash;
    hashes.set(span.tool, hash);
    if (result?.isError) span.error = ERRORS.includes(result.error) ? result.error : "isError";
    const content = Array.isArray(result?.content) ? result.content : [];
    for (const item of content) {
      const type = CONTENT.includes(item?.type) ? item.type : "other";
      span.contentTypes[type] = (span.contentTypes[type] ?? 0) + 1;
      if (type === "image" && typeof item.data === "string") span.imageBytes += item.data.length;
    }
    if (text && !content.length) span.contentTypes[text === result ? "text" : "json"] = 1;
    if (text.includes(";base64,")) span.imageBytes ||= text.match(IMAGE_URL)?.join("").length ?? 0;
  }

  /** Enters a tool in the ledger. @param {Tool} tool @returns {Entry} */
  function note({ name, description, inputSchema }) {
    const { session: { ledger }, hostAt, offset } = core;
    const schemaBytes = weigh(textOf({ name, description, inputSchema }));
    const entry = { tool: String(name), at: now(), schemaBytes, error: null };
    ledger.registrations = [...ledger.registrations.filter((e) => e.tool !== entry.tool), entry];
    ledger.registeredTools = ledger.registrations.map((e) => e.tool);
    ledger.firstRegistrationAt ??= entry.at;
    if (!registered && hostAt !== null) {
      const parsedAt = page.performance.getEntriesByType("navigation")[0]?.domInteractive;
      const lag = parsedAt ? entry.at - Math.max(hostAt, parsedAt + offset) : 0;
      ledger.registrationLagMs = round(Math.max(lag, ledger.registrationLagMs ?? 0));
    }
    registered = true;
    changed();
    return entry;
  }

  /** A host may hold the wrapper after `detach`; it then only forwards.
   * @param {Tool} tool @param {Tool} [copy] What the host is given in place of `tool`. */
  function timed(tool, copy) {
    const original = tool.execute;
    /** @this {unknown} @param {any[]} args */
    function execute(...args) {
      const self = copy && this === copy ? tool : this;
      if (!attached) return original.apply(self, args);
      const span = begin(tool, args[0]);
      try {
        const result = original.apply(self, args);
        const promise = typeof result?.then === "function" && Promise.resolve(result);
        if (!promise) settle(span, result);
        else promise.then((value) => settle(span, value), (e) => settle(span, e, kindOf(e)));
        return promise || result;
      } catch (error) {
        settle(span, error, kindOf(error));
        throw error;
      }
    }
    wrappers.add(execute);
    return execute;
  }

  const isBare = (/** @type {Tool} */ tool) =>
    typeof tool?.execute === "function" && !wrappers.has(tool.execute);

  function wrapped(/** @type {Tool} */ tool) {
    const copy = { ...tool };
    copy.execute = timed(tool, copy);
    return Object.setPrototypeOf(copy, Object.getPrototypeOf(tool));
  }

  /** Hides a property until `detach`, or until the function returned is called.
   * @param {any} target @param {string} key @param {PropertyDescriptor} ours */
  function shadow(target, key, ours) {
    const before = getOwnPropertyDescriptor(target, key);
    Reflect.defineProperty(target, key, { ...ours, configurable: true });
    return onDetach(() => {
      const current = getOwnPropertyDescriptor(target, key);
      if (current?.value !== ours.value || current?.get !== ours.get) return;
      if (before) defineProperty(target, key, before);
      else delete target[key];
    });
  }

  /** @param {any} target @param {string} key @param {(...args: any[]) => unknown} value */
  const replace = (target, key, value) => shadow(target, key, { value, writable: true });

  function intercept(/** @type {any} */ host) {
    const { registerTool, provideContext } = host;
    if (registerTool) replace(host, "registerTool", (tool, ...rest) => {
      if (!attached || !isBare(tool)) return registerTool.call(host, tool, ...rest);
      const entry = note(tool);
      const outcome = registerTool.call(host, wrapped(tool), ...rest);
      return !(outcome instanceof Promise) ? outcome : outcome.catch((error) => {
        if (kindOf(error) !== "AbortError") entry.error = kindOf(error);
        throw error;
      });
    });
    if (provideContext) replace(host, "provideContext", (/** @type {Context} */ context) => {
      const tools = context?.tools?.map((it) => (isBare(it) && note(it) ? wrapped(it) : it));
      return provideContext.call(host, tools ? { ...context, tools } : context);
    });
  }

  /** Wraps the host, however late it comes. Until then a stand-in may keep registrations for it. */
  function watchHosts(/** @type {boolean} */ wantsStandIn) {
    /** @type {Map<string, Tool & {more: any}>} */ const kept = new Map();
    const list = () => [...kept.values()].filter(({ more }) => !more?.signal?.aborted);
    /** @type {Record<string, (...args: any[]) => unknown>} */
    const methods = {
      registerTool: async (tool, more) => void kept.set(tool.name, { ...tool, more }),
      unregisterTool: (name) => void kept.delete(name),
      getTools: async () => list(),
      executeTool: async ({ name }, input = {}) =>
        textOf(await kept.get(name)?.execute(JSON.parse(textOf(input)))),
    };
    const standIn = Object.assign(new EventTarget(), methods);
    const known = new WeakSet([standIn]);
    /** @type {(() => void)[]} */ const traps = [];
    const scan = () => Object.entries({ document, navigator, window }).forEach(([place, owner]) => {
      // The stand-in would hide a host on the prototype.
      for (const level of [owner, Object.getPrototypeOf(owner)]) {
        const host = attempt(() => Reflect.get(level, "modelContext", owner));
        if (typeof (host?.registerTool ?? host?.provideContext) !== "function") continue;
        if (!known.has(host) && known.add(host)) intercept(host);
        if (host === standIn || core.hostAt !== null) continue;
        core.hostAt = now();
        core.session.ledger.hostFoundAt ??= core.hostAt;
        core.session.ledger.hostLocation = place;
        for (const remove of traps) remove();
        for (const { more, ...tool } of list()) host.registerTool(tool, more);
      }
    });
    scan();
    if (core.hostAt !== null) return;
    // A host may be defined and used within one task, too soon for any timer.
    traps.push(replace(Object, "defineProperty", (/** @type {[any, any, any]} */ ...args) => {
      defineProperty(...args);
      if (args[1] === "modelContext" && attached) scan();
      return args[0];
    }));
    const poll = setInterval(scan, 100);
    traps.push(onDetach(() => clearInterval(poll)));
    if (!wantsStandIn) return;
    intercept(standIn);
    for (const owner of [document, navigator, window]) {
      const set = (/** @type {unknown} */ value) => Object.defineProperty(owner, "modelContext",
        { value, configurable: true, enumerable: true, writable: true });
      traps.push(shadow(owner, "modelContext", { get: () => standIn, set }));
    }
  }

  /** The SDK's runtime tells what only it knows, and of calls that no wrapper saw. */
  function followRuntime() {
    const unwrapped = new WeakSet();
    const spanOf = (/** @type {any} */ { tool, input }) =>
      [...core.running].find(([span, given]) => given === input && span.tool === tool)?.[0];
    document.addEventListener("webmcp:call", (/** @type {any} */ { detail }) => {
      if (!spanOf(detail)) unwrapped.add(begin({ name: detail.tool }, detail.input));
    }, { signal: core.signal });
    document.addEventListener("webmcp:result", (/** @type {any} */ { detail }) => {
      const span = spanOf(detail);
      if (!span) return;
      const phases = (detail.serverTiming ?? "").matchAll(PHASE);
      for (const [, name, ms] of phases) span.server = { ...span.server, [name]: Number(ms) };
      span.queueDelayMs = round(detail.queueMs ?? 0);
      span.fetchMs = round(detail.fetchMs ?? 0);
      if (detail.tokens) [span.estTokens, span.tokenMethod] = [detail.tokens, "o200k_base"];
      if (unwrapped.has(span)) settle(span, detail.reply);
    }, { signal: core.signal });
  }

  /** The tab's session so far, or a new one. A frame shares its tab's storage, so keeps out. */
  function resume(stored = window === top && attempt(() => JSON.parse(sessionStorage[KEY]))) {
    const startedAt = performance.timeOrigin;
    const usable = stored?.version === 1 && Array.isArray(stored.spans) && stored.ledger?.totals;
    core.session = usable ? stored : {
      version: 1, id: Math.random().toString(36).slice(2), startedAt, lot: Math.random(),
      nextSeq: 0, spans: [],
      ledger: {
        attachedAt: Date.now(), hostFoundAt: null, hostLocation: null, firstRegistrationAt: null,
        registrationLagMs: null, registeredTools: [], registrations: [], ...noCalls(),
      },
    };
    core.offset = startedAt - core.session.startedAt;
  }

  const noCalls = () => ({ firstCallAt: null, lastSettledAt: null, totals: {
    calls: 0, errors: 0, wallMs: 0, blockingMs: 0, resultBytes: 0, estTokens: 0, hostGapMs: 0,
  } });

  /** @param {Span} [span] */
  function changed(span) {
    if (span) core.unsent.add(span);
    timer ||= setTimeout(flush, 250);
  }

  function collect() {
    for (const part of hooks.values()) part.collect?.();
    return core.session.spans;
  }

  function flush() {
    const fresh = collect().filter((span) => core.unsent.has(span));
    core.unsent.clear();
    clearTimeout(timer);
    timer = 0;
    if (attached && window === top) attempt(() => (sessionStorage[KEY] = textOf(core.session)));
    for (const part of hooks.values()) part.publish?.(fresh);
  }

  /** Starts a part once, and gives its hooks. @param {string} name */
  async function load(name) {
    const { signal } = core;
    await null; // In the joined script, the parts follow this file.
    if (!parts[name]) await import(`./profiler/${name}.js`);
    if (!signal.aborted && !hooks.has(name)) hooks.set(name, parts[name](core));
    return hooks.get(name);
  }

  const api = {
    spans: () => structuredClone(collect()),
    aggregates: (spans = collect()) => [...new Set(spans.map((span) => span.tool))].map((tool) => {
      const calls = spans.filter((span) => span.tool === tool);
      const times = calls.map((span) => span.wallMs).sort((a, b) => a - b);
      const rank = (/** @type {number} */ share) => times[Math.ceil(share * times.length) - 1];
      const sum = (/** @type {string} */ key) =>
        round(calls.reduce((total, /** @type {any} */ span) => total + span[key], 0));
      return {
        tool, calls: calls.length, errors: sum("isError"), minMs: times[0], p50Ms: rank(0.5),
        p95Ms: rank(0.95), maxMs: rank(1), blockingMs: sum("blockingMs"),
        estTokens: sum("estTokens"), lastResultBytes: calls[calls.length - 1].resultBytes,
        totalBytes: sum("resultBytes"),
      };
    }),
    table: () => console.table(api.aggregates()),
    report() {
      const { id, startedAt, ledger, spans } = core.session;
      const [{ userAgent }, generatedAt] = [navigator, new Date().toISOString()];
      const session = { id, origin, userAgent, startedAt, generatedAt };
      return structuredClone({ format: FORMAT, session, ledger, tools: api.aggregates(), spans });
    },
    export: async () => (await load("share"))?.run?.(),
    status: async () => (await load("status"))?.run?.(),
    overlay: async (show = true) => (await load("overlay"))?.run?.(show),
    bodies: () => [...bodies].map(([{ tool, seq }, body]) => ({ tool, seq, ...body })),
    /** Times tools that were registered earlier, in the page's own list or map of them. */
    instrument(/** @type {any} */ tools) {
      const all = tools?.execute ? [tools] : [...(tools.values?.() ?? Object.values(tools))];
      return all.filter(isBare).map((it) => note(it) && replace(it, "execute", timed(it))).length;
    },
    reset() {
      core.session.spans.splice(0).forEach(forget);
      Object.assign(core.session.ledger, noCalls());
      hashes.clear();
      flush();
    },
    detach() {
      if (!attached) return;
      flush();
      attached.abort();
      attached = undefined;
      core.session.spans.forEach(forget);
      for (const held of [core.running, hooks, hashes]) held.clear();
      clearStorage();
      delete page.__webmcpPerf;
    },
  };

  const jsonOf = (/** @type {string} */ selector, /** @type {string} */ property) =>
    attempt(() => JSON.parse(page.document.querySelector(selector)[property]));
  const manifest = jsonOf("script[data-webmcp]", "textContent");

  function attachProfiler(/** @type {Partial<Options>} */ given = {}) {
    const options = { ...(attached ? core.options : DEFAULTS), ...given };
    if (attached) core.options = options;
    else {
      const { signal } = (attached = new AbortController());
      const empty = { hostAt: null, running: new Map(), unsent: new Set(), remote: new Map() };
      core = /** @type {Core} */ ({ options, signal, api, changed, ...empty });
      resume();
      // Our runtime must not take a stand-in for a host; its manifest names the tools instead.
      watchHosts(options.standIn && !manifest);
      if (core.hostAt === null) manifest?.tools.concat(manifest.state ?? []).forEach(note);
      followRuntime();
      addEventListener("pagehide", flush, { signal });
      addEventListener("pageshow", (event) => event.persisted && resume(), { signal });
      page.__webmcpPerf = Object.assign(api, { ready: Promise.all(["probes", "share"].map(load)) });
    }
    if (options.overlay) api.overlay();
    return api;
  }
  page.attachProfiler = Object.assign(attachProfiler, { parts });

  const asked = new URLSearchParams(location.search).get("perf");
  const mode = asked ?? attempt(() => localStorage[KEY]);
  if (["0", "off", "false"].includes(mode)) clearStorage();
  else if (mode != null && manifest?.profiler !== false) {
    attempt(() => localStorage.setItem(KEY, mode === "overlay" ? mode : "1"));
    attachProfiler({ ...jsonOf(`meta[name="${KEY}"]`, "content"), overlay: mode === "overlay" });
  }
})();
