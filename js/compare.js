// Decides whether updating the live regions would leave the person seeing what a real visit shows.

import { KEEP } from "./morph.js";
import { CONTROLS } from "./typing.js";

export const LIVE = "[data-agent-live][id]";
const UNSEEN = "script, style, template, noscript, link, meta";
const INLINE_SCRIPT = "script:not([src]):is(:not([type]), [type=module], [type$=javascript])";

/** @typedef {{text: string, controls: Element[]}} Outline */

/** The outermost live regions. @param {Document} page */
export function liveRegions(page) {
  return [...page.querySelectorAll(LIVE)].filter((region) => !region.parentElement?.closest(LIVE));
}

/**
 * If the two pages look the same outside their live regions, pair up the controls there.
 * @param {Document} next @param {boolean} samePath @returns {[Element, Element][] | null}
 */
export function compareOutside(next, samePath) {
  const loaded = new Set(assets(document, samePath));
  if (assets(next, samePath).some((asset) => !loaded.has(asset))) return null;
  // A script that arrives in a region would not run.
  if (liveRegions(next).some((region) => region.querySelector(INLINE_SCRIPT))) return null;
  const wanted = outline(next, []);
  const shown = outline(document, blocks(document).slice(blocks(next).length));
  if (shown.text !== wanted.text) return null;
  return shown.controls.map((control, index) => [control, wanted.controls[index]]);
}

/** @param {Document} page */
function blocks(page) {
  return [...page.body.children].filter((child) => !child.matches(`${UNSEEN}, [${KEEP}]`));
}

/**
 * The code and styles that a page needs. On one path, inline ones differ by tokens and the like.
 * @param {Document} page @param {boolean} samePath
 */
function assets(page, samePath) {
  const linked = "script[src], link[rel=stylesheet]";
  return [...page.querySelectorAll(samePath ? linked : `${linked}, style, ${INLINE_SCRIPT}`)].map(
    (asset) => asset.getAttribute("src") ?? asset.getAttribute("href") ?? asset.textContent,
  );
}

/**
 * What a page shows outside its live regions.
 * @param {Document} page @param {Element[]} surplus elements at its end that the other page lacks
 * @returns {Outline}
 */
function outline(page, surplus) {
  /** @type {string[]} */
  const parts = [];
  /** @type {Element[]} */
  const controls = [];
  // Scripts and extensions append banners and widgets that float over the page.
  const overlays = surplus.filter((last) => /fixed|absolute/.test(getComputedStyle(last).position));
  const skipped = new Set([...page.querySelectorAll(`${UNSEEN}, [${KEEP}]`), ...overlays]);
  const regions = new Set(page.querySelectorAll(LIVE));
  const marked = new Set(page.querySelectorAll(`${CONTROLS}, img, [aria-current], [disabled]`));

  /** @param {Node} node */
  function visit(node) {
    if (node instanceof Text) parts.push(node.data);
    if (!(node instanceof Element) || skipped.has(node)) return;
    if (regions.has(node)) return void parts.push(`<#${node.getAttribute("id")}>`);
    if (marked.has(node)) {
      const traits = ["name", "src", "aria-current", "disabled"];
      parts.push(`<${node.tagName} ${traits.map((name) => node.getAttribute(name))}>`);
      if (node.matches(CONTROLS)) controls.push(node);
      if (node instanceof HTMLTextAreaElement) return;
    }
    for (let child = node.firstChild; child; child = child.nextSibling) visit(child);
  }

  visit(page.body);
  return { text: parts.join("").replace(/\s+/g, ""), controls };
}
