// Shows the person a call's exact arguments, and waits for yes or no. Only the button means yes.

import { element, mount } from "./widgets.js";

/** @import { Action } from "./protocol.js" */

const CSS = `
dialog { width: min(28rem, 100vw - 32px); padding: 20px; border-radius: 12px; }
dialog[open] { display: flex; flex-direction: column; gap: 12px; }
dialog::backdrop { background: #0007; }
h2 { margin: 0; font-size: 17px; }
p { margin: 0; color: var(--quiet); }
dl { display: grid; grid-template-columns: fit-content(40%) 1fr; gap: 6px 14px; margin: 0;
  padding: 12px; overflow: auto; border-radius: 8px; background: var(--well); }
dt { color: var(--quiet); }
dd { margin: 0; white-space: pre-wrap; unicode-bidi: isolate; }
div { display: flex; justify-content: end; gap: 8px; margin-top: 4px; }
button { padding: 8px 16px; font: inherit; font-weight: 600; color: inherit; cursor: pointer;
  background: none; border: 1px solid var(--line); border-radius: 8px; }
button:last-child { color: var(--paper); background: var(--accent); border-color: var(--accent); }`;

/**
 * @param {Action} action @param {Record<string, unknown>} input @param {AbortSignal} signal
 * @returns {Promise<boolean>}
 */
export function askPerson(action, input, signal) {
  const rows = Object.entries(input).flatMap(([name, value]) => [
    element("dt", {}, visible(name)),
    element("dd", {}, visible(value)),
  ]);
  const cost = action.price ? ` Price: ${action.price}.` : "";
  const [no, yes] = [
    element("button", { autofocus: "" }, "Cancel"),
    element("button", {}, "Allow"),
  ];
  const dialog = /** @type {HTMLDialogElement} */ (
    element(
      "dialog",
      {
        class: "surface",
        role: "alertdialog",
        "aria-labelledby": "ask",
        "aria-describedby": "who",
      },
      element("h2", { id: "ask" }, action.confirm ?? ""),
      element("p", { id: "who" }, `An agent asks to run ${action.title ?? action.name}.${cost}`),
      ...(rows.length ? [element("dl", {}, ...rows)] : []),
      element("div", {}, no, yes),
    )
  );
  const host = mount("webmcp-confirm", CSS, dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    const answer = (/** @type {boolean} */ agreed) => {
      dialog.close();
      host.remove();
      resolve(agreed);
    };
    yes.onclick = () => answer(true);
    no.onclick = dialog.onclose = () => answer(false);
    signal.addEventListener("abort", () => answer(false));
  });
}

/** Spell out the characters that hide text or turn it round. @param {unknown} value */
function visible(value) {
  const text = typeof value === "string" && value ? value : JSON.stringify(value, null, 2);
  return text.replace(
    /[\p{Bidi_Control}\u200b\u2060\ufeff\u{e0000}-\u{e007f}]/gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
}
