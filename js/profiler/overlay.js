// The floating panel. It is built from elements and text nodes, and styled by a constructed sheet,
// so it needs nothing from a content security policy and a tool's name stays text.

window.attachProfiler.parts.overlay = (core) => {
  /** @typedef {import("./types.js").Span} Span */
  const BUDGETS = {
    wallMs: 1000, blockingMs: 50, viewMs: 100, resultTokens: 4000, imageBytes: 32768,
  };
  const OWNERS = {
    page: "Page", queue: "Queue", network: "Network", server: "Server", host: "Host and model",
  };
  const WATERFALL_ROWS = 12;
  const STYLE = `
    :host { all: initial; }
    * { box-sizing: border-box; }
    aside {
      color-scheme: light dark;
      --line: light-dark(#e0e3e9, #2c323e); --muted: light-dark(#5a6373, #9ba5b6);
      position: fixed; z-index: 2147483647; right: 12px; bottom: 12px; overflow: auto;
      width: min(560px, 100vw - 24px); max-height: calc(100vh - 24px); padding: 12px 16px;
      border: 1px solid var(--line); border-radius: 12px; box-shadow: 0 8px 32px #0003;
      background: light-dark(#fff, #191d25); color: light-dark(#191d25, #e8ebf0);
      font: 12px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums;
    }
    header { display: flex; gap: 6px; align-items: center; }
    h1 { flex: 1; margin: 0; font-size: 14px; }
    h2 { margin: 14px 0 6px; font-size: 12px; }
    p { margin: 8px 0; color: var(--muted); }
    button {
      padding: 2px 9px; border: 1px solid var(--line); border-radius: 6px;
      background: none; color: inherit; font: inherit; cursor: pointer;
    }
    button:hover { background: var(--line); }
    table { width: 100%; margin-top: 10px; border-collapse: collapse; }
    th { color: var(--muted); font-weight: 600; }
    th, td { padding: 4px 0 4px 10px; text-align: right; white-space: nowrap; }
    td { border-top: 1px solid var(--line); }
    tr > :first-child { max-width: 150px; padding-left: 0; text-align: left; }
    tr > :last-child { white-space: normal; }
    .name {
      overflow: hidden; font-family: ui-monospace, monospace;
      text-overflow: ellipsis; white-space: nowrap;
    }
    .badge {
      display: inline-block; margin: 1px 0 1px 4px; padding: 0 7px; border: 1px solid;
      border-radius: 9px; font-size: 11px; font-weight: 600; white-space: nowrap;
    }
    .good { color: light-dark(#12733f, #5fd394); }
    .bad { color: light-dark(#b8261e, #ff8c84); }
    .bar { display: flex; height: 12px; overflow: hidden; border-radius: 3px; }
    .legend { display: flex; flex-wrap: wrap; gap: 0 12px; margin-top: 6px; color: var(--muted); }
    .legend i {
      display: inline-block; width: 8px; height: 8px; margin-right: 5px; border-radius: 2px;
    }
    .waterfall {
      display: grid; grid-template-columns: fit-content(150px) 1fr max-content;
      gap: 3px 10px; align-items: center;
    }
    .waterfall > :nth-child(3n) { color: var(--muted); text-align: right; }
    .waterfall .bar { border-radius: 0; }
    .waterfall .host { height: 2px; margin-top: 5px; }
    .call { display: flex; flex: none; min-width: 3px; overflow: hidden; border-radius: 2px; }
    .page { background: light-dark(#2f63d8, #6f9bff); }
    .network { background: light-dark(#0f9488, #3cc9ba); }
    .server { background: light-dark(#dd8413, #f3ac4c); }
    .queue { background: light-dark(#8a55d4, #b792f2); }
    .host { background: light-dark(#8791a2, #717c8f); }`;

  /** @type {HTMLElement | undefined} */
  let element;
  const content = h("div");

  /** @param {string} kind A tag, and classes after dots. @param {(Node | string)[]} children */
  function h(kind, ...children) {
    const [tag, ...classes] = kind.split(".");
    const node = document.createElement(tag);
    node.classList.add(...classes);
    node.append(...children);
    return node;
  }

  /** @param {string} kind @param {number} share @param {Node[]} children */
  function segment(kind, share, ...children) {
    const node = h(kind, ...children);
    node.style.width = `${100 * share}%`;
    return node;
  }

  const count = (/** @type {number} */ value) => Math.round(value).toLocaleString("en");
  const time = (/** @type {number} */ ms) =>
    ms >= 1000 ? `${(ms / 1000).toFixed(1)} s` : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
  const size = (/** @type {number} */ bytes) =>
    bytes >= 1000 ? `${(bytes / 1000).toFixed(1)} kB` : `${bytes} B`;
  const about = (/** @type {Span[]} */ spans) =>
    spans.some((span) => span.tokenMethod === "bytes/4") ? "~" : "";

  /** A call's wall time, by owner. @param {Span} span */
  function split({ wallMs, queueDelayMs, fetchMs, server: phases }) {
    const queue = Math.min(queueDelayMs ?? 0, wallMs);
    const request = Math.min(fetchMs ?? 0, wallMs - queue);
    const { total, validate = 0, view = 0, encode = 0 } = phases ?? {};
    const server = Math.min(total ?? validate + view + encode, request);
    return { queue, page: wallMs - queue - request, network: request - server, server };
  }

  /** Times are judged at the 75th percentile and sizes at the largest. @param {Span[]} calls */
  function badges(calls) {
    const limit = { ...BUDGETS, ...core.options.budgets };
    /** @param {number} share @param {(span: Span) => number} read */
    const rank = (share, read) =>
      calls.map(read).sort((a, b) => a - b)[Math.ceil(share * calls.length) - 1];
    const image = rank(1, (span) => span.imageBytes) > limit.imageBytes;
    const broken = Object.entries({
      slow: rank(0.75, (span) => span.wallMs) > limit.wallMs,
      blocking: rank(0.75, (span) => span.blockingMs) > limit.blockingMs,
      "slow view": rank(0.75, (span) => span.server?.view ?? 0) > limit.viewMs,
      "large image": image,
      "large result": !image && rank(1, (span) => span.estTokens) > limit.resultTokens,
      errors: calls.some((span) => span.isError),
    }).flatMap(([label, over]) => (over ? [h("span.badge.bad", label)] : []));
    return broken.length ? broken : [h("span.badge.good", "ok")];
  }

  function owners(/** @type {Span[]} */ spans) {
    const calls = spans.map((span) => ({ ...split(span), host: span.gapSincePrevCallMs ?? 0 }));
    const unsplit = spans.some((span) => span.fetchMs && !span.server);
    const totals = Object.entries(unsplit ? { ...OWNERS, network: "Network and server" } : OWNERS)
      .map(([owner, label]) => {
        const ms = calls.reduce((sum, /** @type {any} */ call) => sum + call[owner], 0);
        return { owner, label, ms };
      })
      .filter(({ ms }) => ms > 0);
    const whole = totals.reduce((sum, { ms }) => sum + ms, 0);
    return [
      h("div.bar", ...totals.map(({ owner, ms }) => segment(`i.${owner}`, ms / whole))),
      h("div.legend", ...totals.map(({ owner, label, ms }) =>
        h("span", h(`i.${owner}`), `${label} ${time(ms)}`))),
    ];
  }

  function table(/** @type {Span[]} */ spans) {
    const head = ["Tool", "Calls", "p50", "p95", "Result", "Tokens", "Budget"];
    const rows = core.api.aggregates(spans).map((/** @type {any} */ row) => {
      const calls = spans.filter((span) => span.tool === row.tool);
      const cells = [count(row.calls), time(row.p50Ms), time(row.p95Ms)];
      cells.push(size(Math.round(row.totalBytes / row.calls)));
      cells.push(about(calls) + count(row.estTokens / row.calls));
      const name = Object.assign(h("td.name", row.tool), { title: row.tool });
      return h("tr", name, ...cells.map((cell) => h("td", cell)), h("td", ...badges(calls)));
    });
    return h("table", h("tr", ...head.map((label) => h("th", label))), ...rows);
  }

  function waterfall(/** @type {Span[]} */ spans) {
    const gap = (/** @type {Span} */ span) =>
      span === spans[0] ? 0 : (span.gapSincePrevCallMs ?? 0);
    const start = Math.min(...spans.map((span) => span.invokedAt - gap(span)));
    // A little room on the right, for the least width of a bar.
    const length = (Math.max(...spans.map((span) => span.settledAt)) - start) * 1.01 || 1;
    return h("div.waterfall", ...spans.flatMap((span) => {
      const shares = Object.entries(split(span))
        .map(([owner, ms]) => segment(`i.${owner}`, span.wallMs ? ms / span.wallMs : 0));
      const bar = h("div.bar",
        segment("i", (span.invokedAt - gap(span) - start) / length),
        segment("i.host", gap(span) / length),
        segment("span.call.page", span.wallMs / length, ...shares));
      const name = h(span.isError ? "span.name.bad" : "span.name", span.tool);
      return [name, bar, h("span", time(span.wallMs))];
    }));
  }

  async function render() {
    const { message, cause } = (await core.api.status()) ?? {}; // Nothing, once detached.
    const spans = [...core.session.spans, ...core.remote.values()];
    spans.sort((a, b) => a.invokedAt - b.invokedAt);
    const tokens = spans.reduce((sum, span) => sum + span.estTokens, 0);
    const notes = [`${count(spans.length)} ${spans.length === 1 ? "call" : "calls"}`];
    notes.push(`${about(spans)}${count(tokens)} result tokens`);
    if (core.remote.size) notes.push(`${count(core.remote.size)} of the calls from other tabs`);
    if (core.options.capture) notes.push("capturing bodies");
    const idle = cause === "ok" ? "Waiting for a call." : message;
    if (!spans.length) content.replaceChildren(h("p", idle));
    else content.replaceChildren(h("p", notes.join(" · ")), ...owners(spans), table(spans),
      h("h2", "Latest calls, and the gaps before them"), waterfall(spans.slice(-WATERFALL_ROWS)));
  }

  function close() {
    element?.remove();
    element = undefined;
  }

  function open() {
    const reset = () => (core.remote.clear(), core.api.reset());
    const buttons = Object.entries({ Export: core.api.export, Reset: reset, Close: close })
      .map(([label, action]) => Object.assign(h("button", label), { onclick: () => action() }));
    const panel = h("aside", h("header", h("h1", "WebMCP profiler"), ...buttons), content);
    panel.ariaLabel = "WebMCP profiler";
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLE);
    element = h("webmcp-profiler");
    const root = element.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    root.append(panel);
    // Outside the body, which page updates replace.
    document.documentElement.append(element);
  }

  core.signal.addEventListener("abort", close);
  return {
    publish: () => void (element && render()),
    async run(show) {
      if (!show) return close();
      if (!document.documentElement) {
        await new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
      }
      if (!element && !core.signal.aborted) open();
      await render();
    },
  };
};
