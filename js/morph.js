// Makes an element look like its newly rendered twin while keeping the nodes that it can, and with
// them focus, scroll and listeners. The work is linear in the size of the two trees.

/** Marks what the page's own script looks after. It is neither updated nor compared. */
export const KEEP = "data-agent-keep";

/** @import { Pins } from "./pins.js" */

/**
 * @param {Element} from @param {Element} to it is taken apart
 * @param {Pins} pins @param {Element[]} typed the elements whose content is the person's
 */
export function morph(from, to, pins, typed) {
  const pinned = new Set(pins.values());
  const untouchable = new Set(typed);

  /** @param {Node} old @param {Node} next */
  function update(old, next) {
    if (!(old instanceof Element && next instanceof Element)) {
      if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    } else if (!old.hasAttribute(KEEP) && !untouchable.has(old) && !old.isEqualNode(next)) {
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
    const staying = longestInOrder(parent, pairs);
    /** @type {Node | null} */
    let following = null;
    for (const [old, child] of pairs.reverse()) {
      if (!old) parent.insertBefore(child, following);
      else if (old.nextSibling !== following && !staying.has(old)) move(parent, old, following);
      if (old) update(old, child);
      following = old ?? child;
    }
  }

  update(from, to);
}

/**
 * The most elements that can stay where they are, as each move costs a new layout.
 * @param {Element} parent @param {[Node | undefined, Node][]} pairs @returns {Set<Node>}
 */
function longestInOrder(parent, pairs) {
  /** @type {Map<Node | undefined, number>} */
  const places = new Map();
  for (let child = parent.firstElementChild; child; child = child.nextElementSibling) {
    places.set(child, places.size);
  }
  /** @typedef {{node: Node, place: number, before?: Run}} Run */
  /** For each length, the run in order that ends soonest. @type {Run[]} */
  const runs = [];
  for (const [node] of pairs) {
    const place = places.get(node);
    if (!node || place === undefined) continue;
    let [low, high] = [0, runs.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (runs[middle].place < place) low = middle + 1;
      else high = middle;
    }
    runs[low] = { node, place, before: runs[low - 1] };
  }
  const staying = new Set();
  for (let run = runs.at(-1); run; run = run.before) staying.add(run.node);
  return staying;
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
