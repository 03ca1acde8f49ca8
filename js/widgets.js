// What the dock and the confirmation dialog share. They use no HTML strings and no inline styles,
// so text stays text, and they work under a strict CSP with Trusted Types.

const BASE = `
:host { all: initial; color-scheme: light dark; }
@media print { :host { display: none; } }
.surface {
  --ink: light-dark(#1b1f24, #eceff3);
  --quiet: light-dark(#57606a, #a6b0bb);
  --paper: light-dark(#fff, #1c2128);
  --well: light-dark(#f3f5f7, #282f38);
  --line: light-dark(#d0d7de, #444c56);
  --accent: light-dark(#1d55c8, #8ab4ff);
  --bad: light-dark(#b3261e, #ff9d94);
  font: 14px/1.4 system-ui, sans-serif;
  color: var(--ink);
  background: var(--paper);
  border: 1px solid var(--line);
  box-shadow: 0 4px 18px #0003;
  box-sizing: border-box;
  overflow-wrap: anywhere;
}
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
code { font: 13px/1.4 ui-monospace, monospace; }
[hidden] { display: none !important; }`;

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes @param {(Node | string)[]} children
 */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/**
 * Add a widget after the body, where no swap of the body removes it.
 * @param {string} tag @param {string} css @param {Node} content
 */
export function mount(tag, css, content) {
  const host = document.createElement(tag);
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(BASE + css);
  const root = host.attachShadow({ mode: "open" });
  root.adoptedStyleSheets = [sheet];
  root.append(content);
  document.documentElement.append(host);
  return host;
}
