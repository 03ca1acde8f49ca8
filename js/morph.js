// Makes an element look like its newly rendered twin while keeping the nodes that it can, and with
// them focus, scroll and listeners. The work is linear in the size of the two trees.

/** Marks what the page's own script looks after. It is neither updated nor compared. */
export const KEEP = "data-agent-keep";
const TOKEN_FIELD = /csrf|xsrf|token/i;

/** @typedef {Map<Node, Node>} Pins for a new node, the old node that must stand in its place */

/**
 * Tie a control, and each of its ancestors, to its one twin in the new tree. Without this a typed
 * value could be dropped, or end up in another record's row. Say whether that was possible.
 * @param {Element} control @param {Element} from @param {Element} to @param {Pins} pins
 */
export function pin(control, from, to, pins) {
  const wanted = identity(control);
  const alike = (/** @type {Element} */ root) =>
    [root, ...root.getElementsByTagName(control.tagName)].filter(
      (other) =>
        other.id === control.id &&
        other.getAttribute("name") === control.getAttribute("name") &&
        identity(other) === wanted,
    );
  const [olds, twins] = [alike(from), alike(to)];
  // Fields that nothing tells apart are matched by position only while the text around is the same.
  if (olds.length !== twins.length) return false;
  if (olds.length > 1 && from.textContent !== to.textContent) return false;
  /** @type {Element | null} */
  let twin = twins[olds.indexOf(control)];
  /** @type {Element | null} */
  let old = control;
  /** @type {[Node, Node][]} */
  const chain = [];
  for (; old && twin && old !== from && twin !== to; ) {
    if (old.tagName !== twin.tagName || (pins.get(twin) ?? old) !== old) return false;
    chain.push([twin, old]);
    [old, twin] = [old.parentElement, twin.parentElement];
  }
  if (old !== from || twin !== to) return false;
  const taken = new Set(pins.values());
  if (chain.some(([next, node]) => taken.has(node) && !pins.has(next))) return false;
  for (const [next, node] of chain) pins.set(next, node);
  return true;
}

/** Which field of which record an element is. @param {Element} element */
function identity(element) {
  const form = element.closest("form");
  const hidden = /** @type {HTMLInputElement[]} */ ([
    ...(form?.querySelectorAll("input[type=hidden]") ?? []),
  ]);
  return JSON.stringify([
    element.tagName,
    element.closest("[id]")?.id,
    element.matches("[type=checkbox], [type=radio]") && element.getAttribute("value"),
    form?.getAttribute("action"),
    hidden.filter(({ name }) => !TOKEN_FIELD.test(name)).map(({ name, value }) => [name, value]),
  ]);
}

/**
 * @param {Element} from @param {Element} to it is taken apart
 * @param {Pins} pins @param {Element[]} typed the elements whose content is the person's
 */
export function morph(from, to, pins, typed) {
  const pinned = new Set(pins.values());

  /** @param {Node} old @param {Node} next */
  function update(old, next) {
    if (!(old instanceof Element && next instanceof Element)) {
      if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    } else if (!old.hasAttribute(KEEP) && !typed.includes(old) && !old.isEqualNode(next)) {
      copyAttributes(old, next);
      updateChildren(old, next);
    }
  }

  /** @param {Element} parent @param {Element} next */
  function updateChildren(parent, next) {
    /** @type {Map<string, Node[]>} */
    const spare = new Map();
    for (let child = parent.lastChild; child; child = child.previousSibling) {
      if (pinned.has(child)) continue;
      const key = kind(child);
      if (!spare.get(key)?.push(child)) spare.set(key, [child]);
    }
    /** @type {[Node | undefined, Node][]} */
    const pairs = [];
    for (let child = next.firstChild; child; child = child.nextSibling) {
      pairs.push([pins.get(child) ?? spare.get(kind(child))?.pop(), child]);
    }
    for (const unused of spare.values()) for (const child of unused) parent.removeChild(child);
    let cursor = parent.firstChild;
    for (const [old, child] of pairs) {
      if (!old) parent.insertBefore(child, cursor);
      else if (old === cursor) cursor = cursor.nextSibling;
      else move(parent, old, cursor);
      if (old) update(old, child);
    }
  }

  update(from, to);
}

/** Nodes of one kind can stand in for each other. @param {Node} node */
function kind(node) {
  if (!(node instanceof Element)) return node.nodeName;
  // These can't be changed through their children, or must not be under Trusted Types.
  if (node instanceof HTMLScriptElement) return `SCRIPT ${node.src} ${node.text}`;
  if (node instanceof HTMLTemplateElement) return `TEMPLATE ${node.innerHTML}`;
  // A form's `id` and `nodeName` are hidden by fields with those names.
  const name = node instanceof HTMLFormElement ? "FORM" : node.nodeName;
  return `${name} ${node.getAttribute("id")} ${node.getAttribute("name")}`;
}

/** @param {Element} parent @param {Node} child @param {Node | null} before */
function move(parent, child, before) {
  // Unlike insertBefore, moveBefore keeps focus, frames and animations.
  const { moveBefore = parent.insertBefore } = /** @type {any} */ (parent);
  moveBefore.call(parent, child, before);
}

/** @param {Element} old @param {Element} next */
function copyAttributes(old, next) {
  // The person opens and closes things, and the document's nonce stays the one it came with.
  const isOurs = (/** @type {string} */ name) => name !== "open" && name !== "nonce";
  for (const name of old.getAttributeNames()) {
    if (isOurs(name) && !next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const name of next.getAttributeNames()) {
    if (isOurs(name) && old.getAttribute(name) !== next.getAttribute(name)) {
      old.setAttributeNode(/** @type {Attr} */ (next.getAttributeNode(name)?.cloneNode()));
    }
  }
}
