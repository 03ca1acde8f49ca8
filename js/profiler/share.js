// Takes spans out of the tab: to this origin's other tabs, to the beacon's URL, or to a file.
// A span may be sent again once the browser has told more; its session and `seq` identify it.

window.attachProfiler.parts.share = (core) => {
  /** @typedef {import("./types.js").Span} Span */
  const FORMAT = "webmcp-perf-spans/1";
  const SPANS_A_BEACON = 40; // A page may have 64 KiB of beacons under way.
  const channel = new BroadcastChannel(`webmcp-perf:${origin}`);
  core.signal.addEventListener("abort", () => channel.close());

  function message(/** @type {Span[]} */ spans) {
    const { id, startedAt } = core.session;
    return { format: FORMAT, session: { id, origin, startedAt }, spans };
  }

  channel.onmessage = ({ data }) => {
    if (!core.options.relay || data?.format !== FORMAT) return;
    if (data.wantsBacklog) return channel.postMessage(message(core.session.spans));
    if (data.session.id === core.session.id) return; // A copy of this tab has our spans too.
    const shift = data.session.startedAt - core.session.startedAt;
    for (const span of data.spans) {
      const times = { invokedAt: span.invokedAt + shift, settledAt: span.settledAt + shift };
      core.remote.set(`${data.session.id}#${span.seq}`, { ...span, ...times });
    }
    const oldest = [...core.remote.keys()].slice(0, -core.options.buffer);
    for (const key of oldest) core.remote.delete(key);
    core.changed();
  };
  if (core.options.relay) channel.postMessage({ format: FORMAT, wantsBacklog: true });

  return {
    publish(spans) {
      const { relay, beacon } = core.options;
      if (relay && spans.length) channel.postMessage(message(spans));
      if (!beacon?.url || core.session.lot >= (beacon.sample ?? 1)) return;
      for (let sent = 0; sent < spans.length; sent += SPANS_A_BEACON) {
        const batch = spans.slice(sent, sent + SPANS_A_BEACON);
        if (navigator.sendBeacon(beacon.url, JSON.stringify(message(batch)))) continue;
        // The browser's queue is full. What the very first batch can't do, a retry won't either.
        if (sent) spans.slice(sent).forEach(core.changed);
        return;
      }
    },

    run() {
      const report = core.api.report();
      const file = new Blob([JSON.stringify(report, null, 2)], { type: "application/json" });
      const href = URL.createObjectURL(file);
      Object.assign(document.createElement("a"), { href, download: "webmcp-profile.json" }).click();
      URL.revokeObjectURL(href);
      return report;
    },
  };
};
