// What the person has entered and not yet sent. When in doubt, it counts as unsaved.

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

export const CONTROLS = "input, textarea, select";
const NOT_ENTERED = ["hidden", "submit", "button", "reset", "image"];

/** Values that scripts set before the person touched the page. @type {WeakMap<Control, string>} */
const prefilled = new WeakMap();
/** Rich editors and controls in shadow trees, known only by their events. @type {Set<Element>} */
const editors = new Set();

export function watchTyping() {
  if (navigator.userActivation?.hasBeenActive === false) {
    for (const control of changedControls()) prefilled.set(control, valueOf(control));
  }
  addEventListener(
    "input",
    (event) => {
      const { target } = event;
      if (target instanceof Element && !target.matches(CONTROLS)) editors.add(target);
    },
    true,
  );
}

/** The elements that hold unsaved input. @returns {Element[]} */
export function unsaved() {
  for (const editor of editors) if (!editor.isConnected) editors.delete(editor);
  const written = [...editors].filter((editor) => editor.shadowRoot || editor.textContent?.trim());
  return [...written, ...changedControls().filter(isUnsaved)];
}

/** Show the server's values in every control but these. @param {Element[]} kept */
export function resetControls(kept) {
  for (const control of changedControls()) {
    if (kept.includes(control) || isLoose(control)) continue;
    if (control instanceof HTMLSelectElement) {
      for (const option of control.options) option.selected = option.defaultSelected;
    } else if (isToggle(control)) {
      control.checked = control.defaultChecked;
    } else {
      control.value = control.defaultValue;
    }
  }
}

function changedControls() {
  const controls = /** @type {NodeListOf<Control>} */ (document.querySelectorAll(CONTROLS));
  return [...controls].filter(
    (control) => isChanged(control) && prefilled.get(control) !== valueOf(control),
  );
}

/** @param {Control} control */
function isChanged(control) {
  if (NOT_ENTERED.includes(control.type)) return false;
  if (control instanceof HTMLSelectElement) {
    const options = [...control.options];
    if (control.multiple || options.some((option) => option.defaultSelected)) {
      return options.some((option) => option.selected !== option.defaultSelected);
    }
    return control.selectedIndex > options.findIndex((option) => !option.disabled);
  }
  if (isToggle(control)) return control.checked !== control.defaultChecked;
  if (control.value === control.defaultValue) return false;
  // The browser tidies defaults: a range with none is at 50, and a colour is in lower case.
  const untouched = /** @type {typeof control} */ (control.cloneNode(true));
  untouched.value = control.type === "file" ? "" : control.defaultValue;
  return control.value !== untouched.value;
}

/** @param {Control} control */
function isUnsaved(control) {
  if (isLoose(control)) return false;
  // A filter that a script has put in the URL is saved there.
  const sent = new URLSearchParams(location.search).getAll(control.name);
  if (isToggle(control)) return control.checked !== sent.includes(control.value);
  return !sent.includes(control.value);
}

/** A nameless switch outside any form opens a menu or sets a theme. @param {Control} control */
function isLoose(control) {
  return isToggle(control) && !control.form && !control.name;
}

/**
 * @param {Control} control
 * @returns {control is HTMLInputElement & {type: "checkbox" | "radio"}}
 */
function isToggle(control) {
  return control.type === "checkbox" || control.type === "radio";
}

/** @param {Control} control */
function valueOf(control) {
  return isToggle(control) ? String(control.checked) : control.value;
}
