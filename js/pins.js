// Ties a field, and each of its ancestors, to its one twin in newly rendered HTML. Without that, an
// update could drop a typed value, or leave it in another record's row.

import { fingerprint } from "./protocol.js";

const TOKEN_FIELD = /csrf|xsrf|token/i;

/** @typedef {Map<Node, Node>} Pins for a new node, the old node that must stand in its place */

/**
 * Make a function that pins a field of this region, and says whether it could.
 * @param {Element} from @param {Element} to @param {Pins} pins
 */
export function pinner(from, to, pins) {
  const [oldFields, newFields] = [fieldsLike(from), fieldsLike(to)];
  const taken = new Set();
  /** @type {boolean | undefined} */
  let isSameText;

  return (/** @type {Element} */ field) => {
    const [olds, twins] = [oldFields(field), newFields(field)];
    if (olds.length !== twins.length) return false;
    // Fields that nothing tells apart go by position, but only while the text around is the same.
    if (olds.length > 1 && !(isSameText ??= from.textContent === to.textContent)) return false;
    const oldChain = chain(field, from);
    const newChain = chain(twins[olds.indexOf(field)], to);
    const fits = (/** @type {Element} */ old, /** @type {number} */ depth) =>
      old.tagName === newChain[depth].tagName &&
      (pins.has(newChain[depth]) ? pins.get(newChain[depth]) === old : !taken.has(old));
    if (oldChain.length !== newChain.length || !oldChain.every(fits)) return false;
    oldChain.forEach((old, depth) => {
      pins.set(newChain[depth], old);
      taken.add(old);
    });
    return true;
  };
}

/** An element and its ancestors below the root. @param {Element} element @param {Element} root */
function chain(element, root) {
  const elements = [];
  for (let link = element; link !== root; link = link.parentElement ?? root) elements.push(link);
  return elements;
}

/**
 * Make a look-up of the elements under `root` that share a field's identity.
 * @param {Element} root
 */
function fieldsLike(root) {
  /** @type {Map<string, Element[]>} */
  const byIdentity = new Map();
  const indexed = new Set();
  const identity = identifier();
  return (/** @type {Element} */ field) => {
    const name = field.getAttribute("name");
    const named = name === null ? ":not([name])" : `[name="${CSS.escape(name)}"]`;
    const selector = CSS.escape(field.localName) + named;
    if (!indexed.has(selector)) {
      indexed.add(selector);
      for (const other of [
        ...(root.matches(selector) ? [root] : []),
        ...root.querySelectorAll(selector),
      ]) {
        const key = selector + identity(other);
        if (!byIdentity.get(key)?.push(other)) byIdentity.set(key, [other]);
      }
    }
    return byIdentity.get(selector + identity(field)) ?? [];
  };
}

/** Make a function that says which record a field belongs to. */
function identifier() {
  // One form can hold thousands of fields, so each is read once.
  /** @type {Map<Element | null, string>} */
  const records = new Map();
  return (/** @type {Element} */ field) => {
    const form = field.closest("form");
    if (form && !records.has(form)) records.set(form, recordOf(form));
    const choice = field.matches("[type=checkbox], [type=radio]") && field.getAttribute("value");
    return JSON.stringify([field.closest("[id]")?.getAttribute("id"), choice, records.get(form)]);
  };
}

/** A hash of what a form is about: its action and hidden values. @param {HTMLFormElement} form */
function recordOf(form) {
  const hidden = /** @type {NodeListOf<HTMLInputElement>} */ (
    form.querySelectorAll("input[type=hidden]")
  );
  const values = [...hidden].filter(({ name }) => !TOKEN_FIELD.test(name));
  return fingerprint([form.getAttribute("action"), values.map(({ name, value }) => [name, value])]);
}
