// Tells the person what the page offers an agent, and what the agent has done with it.
// It only listens to the runtime's events, and never shows a call's arguments.

import { currentManifest } from "./manifest.js";
import { registeredTools } from "./tools.js";
import { element, mount } from "./widgets.js";

const RECENT_CALLS = 8;
const CSS = `
aside { position: fixed; z-index: 2147483646; inset: auto auto 12px 12px; border-radius: 16px;
  max-width: min(22rem, 100vw - 24px); }
summary { display: flex; align-items: center; gap: 8px; padding: 6px 12px; font-size: 13px;
  font-weight: 600; cursor: pointer; border-radius: 16px; }
summary::before { content: ""; width: 8px; height: 8px; border-radius: 50%;
  background: var(--accent); }
section { max-height: min(28rem, 70vh); padding: 0 14px 12px; overflow: auto;
  border-top: 1px solid var(--line); }
h2 { margin: 12px 0 4px; font-size: 12px; color: var(--quiet); text-transform: uppercase; }
ul { margin: 0; padding: 0; list-style: none; }
li { padding: 3px 0; }
small { display: block; font-size: 12px; color: var(--quiet); }
.calls li { display: flex; justify-content: space-between; gap: 16px; }
.failed { color: var(--bad); }
p { margin: 0; padding: 0 12px; font-size: 13px; }
p:not(:empty) { padding-block: 6px; color: var(--bad); border-top: 1px solid var(--line); }`;

export function watchForDock() {
  const summary = element("summary", {});
  const tools = element("ul", {});
  const calls = element("ul", { class: "calls" });
  const callsHeading = element("h2", { hidden: "" }, "Recent calls");
  const notice = element("p", { role: "status" });
  const lists = [callsHeading, calls, element("h2", {}, "Tools"), tools];
  const details = element("details", {}, summary, element("section", { tabindex: "0" }, ...lists));
  const dock = element("aside", { class: "surface", "aria-label": "Agent tools" }, details, notice);
  /** @type {HTMLElement | undefined} */
  let host;
  /** @type {WeakMap<Element, number>} */
  const callIds = new WeakMap();

  on("tools", () => {
    const list = registeredTools();
    const off = currentManifest()?.dock === false || /** @type {any} */ (window).__webmcpNoDock;
    if (off || !list.length) return host?.remove();
    host ??= mount("webmcp-dock", CSS, dock);
    if (!host.isConnected) document.documentElement.append(host);
    summary.textContent = `${list.length} agent ${list.length === 1 ? "tool" : "tools"}`;
    tools.replaceChildren(
      ...list.map(({ name, title, description }) =>
        element("li", {}, element("code", {}, title ?? name), element("small", {}, description)),
      ),
    );
  });
  on("call", ({ id, tool }) => {
    const row = element("li", {}, element("code", {}, tool), element("small", {}, "running"));
    callIds.set(row, id);
    calls.prepend(row);
    calls.children[RECENT_CALLS]?.remove();
    callsHeading.hidden = false;
  });
  on("result", ({ id, reply }) => {
    const outcome = reply.isError ? reply.error.replaceAll("_", " ") : "done";
    const row = [...calls.children].find((item) => callIds.get(item) === id);
    row?.lastChild?.replaceWith(
      element("small", { class: reply.isError ? "failed" : "" }, outcome),
    );
  });
  on("stale", () => notice.replaceChildren("This page is out of date."));
  on("updated", () => notice.replaceChildren());
  details.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    details.removeAttribute("open");
    summary.focus();
  });
}

/** @param {string} name @param {(detail: any) => void} handle */
function on(name, handle) {
  document.addEventListener(`webmcp:${name}`, (event) =>
    handle(/** @type {CustomEvent} */ (event).detail),
  );
}
