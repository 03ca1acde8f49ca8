// Adds to each span what the browser tells: long tasks, requests, frames and memory, and whether
// the input fits the schema. Long tasks and requests are reported after the call may have settled.

window.attachProfiler.parts.probes = (core) => {
  /** @typedef {import("./types.js").Span} Span */
  const FRAME_MS = 1000 / 60;
  const CLOCK_SLACK_MS = 2;
  const PHASES = ["validate", "view", "encode", "total"];
  /** @type {WeakMap<Span, number>} When a span's last request ended. */
  const fetchedUntil = new WeakMap();
  let frame = 0;
  let [heapAt, heapSize] = [-Infinity, /** @type {any} */ (null)];

  /** Asking takes 10 microseconds, and Chromium renews its answer only every 50 ms or more. */
  function heap() {
    const now = performance.now();
    if (now - heapAt < 10) return heapSize;
    heapAt = now;
    return (heapSize = /** @type {any} */ (performance).memory?.usedJSHeapSize ?? null);
  }

  const round = (/** @type {number} */ ms) => Math.round(ms * 1000) / 1000;

  /** The calls under way between two times of this document, each with the overlap.
   * @param {number} start @param {number} end */
  function during(start, end) {
    const [from, to] = [start + core.offset, end + core.offset];
    return [...core.session.spans, ...core.running.keys()]
      .filter((span) => span.settledAt > from && span.invokedAt < to)
      .map((span) => ({ span, ms: Math.min(span.settledAt, to) - Math.max(span.invokedAt, from) }));
  }

  /** @param {PerformanceEntry} task */
  function addLongTask({ startTime, duration }) {
    for (const { span, ms } of during(startTime, startTime + duration)) {
      span.blockingMs = round(span.blockingMs + ms);
      core.session.ledger.totals.blockingMs += ms;
      core.changed(span);
    }
  }

  /** @param {PerformanceResourceTiming} request */
  function addRequest({ initiatorType, startTime, duration, serverTiming = [] }) {
    if (initiatorType !== "fetch" && initiatorType !== "xmlhttprequest") return;
    const end = startTime + duration;
    // A call can have waited only for a request that it outlasted.
    const span = during(startTime, end).findLast(({ ms }) => ms > duration - CLOCK_SLACK_MS)?.span;
    if (!span || span.queueDelayMs !== null) return; // Our runtime has timed its own requests.
    const alone = end - Math.max(startTime, fetchedUntil.get(span) ?? 0);
    fetchedUntil.set(span, end);
    span.fetchMs = round((span.fetchMs ?? 0) + Math.max(0, alone));
    for (const { name, duration: ms } of serverTiming.filter(({ name }) => PHASES.includes(name))) {
      span.server = { ...span.server, [name]: round((span.server?.[name] ?? 0) + Math.max(0, ms)) };
    }
    core.changed(span);
  }

  /** @param {any[]} entries */
  function add(entries) {
    for (const entry of entries) (entry.entryType === "longtask" ? addLongTask : addRequest)(entry);
  }

  /** Runs only while a call does, so an idle page stays idle. @param {number} last */
  function watchFrames(last) {
    frame = requestAnimationFrame(() => {
      const time = performance.now();
      for (const { span, ms } of during(last, time)) {
        if (span.frameDrops !== null) span.frameDrops += Math.max(0, Math.floor(ms / FRAME_MS) - 1);
      }
      frame = 0;
      if (core.running.size) watchFrames(time);
    });
  }

  /** Checks types, choices, bounds and keys, but not patterns, formats or references.
   * @param {any} schema @param {any} value @returns {boolean} */
  function fits(schema, value) {
    if (typeof schema !== "object") return schema !== false;
    const type = value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
    const allowed = [schema.type ?? type].flat();
    const whole = allowed.includes("integer") && Number.isInteger(value);
    if (!whole && !allowed.includes(type)) return false;
    const choices = "const" in schema ? [schema.const] : schema.enum;
    if (choices && Object(value) !== value && !choices.includes(value)) return false;
    const branches = schema.anyOf ?? schema.oneOf;
    if (branches?.every((/** @type {any} */ branch) => !fits(branch, value))) return false;
    switch (type) {
      case "number":
        return !(value < schema.minimum || value <= schema.exclusiveMinimum)
          && !(value > schema.maximum || value >= schema.exclusiveMaximum);
      case "string":
        return !(value.length < schema.minLength)
          && !(value.length > schema.maxLength && [...value].length > schema.maxLength);
      case "array":
        return !(value.length < schema.minItems || value.length > schema.maxItems)
          && value.every((/** @type {any} */ item) => fits(schema.items, item));
      case "object": {
        const { required = [], properties = {}, additionalProperties: others } = schema;
        const schemaOf = (/** @type {string} */ key) =>
          Object.hasOwn(properties, key) ? properties[key] : others;
        return required.every((/** @type {string} */ key) => Object.hasOwn(value, key))
          && Object.keys(value).every((key) => fits(schemaOf(key), value[key]));
      }
      default:
        return true;
    }
  }

  const observer = new PerformanceObserver((list) => add(list.getEntries()));
  for (const type of ["longtask", "resource"]) {
    if (!PerformanceObserver.supportedEntryTypes.includes(type)) continue;
    observer.observe({ type, buffered: true });
  }
  core.signal.addEventListener("abort", () => {
    observer.disconnect();
    cancelAnimationFrame(frame);
  });

  return {
    begin(span, { inputSchema }, input) {
      span.memoryDeltaBytes = heap();
      if (!document.hidden) span.frameDrops = 0;
      if (!frame) watchFrames(performance.now());
      if (inputSchema) span.schemaValid = fits(inputSchema, input ?? {});
    },
    settle(span) {
      if (span.memoryDeltaBytes !== null) span.memoryDeltaBytes = heap() - span.memoryDeltaBytes;
    },
    collect: () => add(observer.takeRecords()),
  };
};
