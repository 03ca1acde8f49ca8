// Puts newly rendered HTML into the page. An update is planned before anything is touched, and one
// that would lose the person's typing is not offered.

import { compareOutside, liveRegions } from "./compare.js";
import { TAG } from "./manifest.js";
import { morph } from "./morph.js";
import { pinner } from "./pins.js";
import { announce } from "./protocol.js";
import { resetControls, unsaved } from "./typing.js";

/** @import { Pins } from "./pins.js" */
/**
 * @typedef {object} Update
 * @property {boolean} whole whether the page will then show all that a real visit would
 * @property {(url: string, arrive?: () => void) => void} apply `arrive` runs before the event
 */

/** @type {{createHTML(html: string): string} | undefined} */
let policy;

/** Null where the page's Trusted Types policy allows no parsing. @param {string} html */
export function parse(html) {
  const plain = { createHTML: (/** @type {string} */ text) => text };
  try {
    // The policy is private to this function, and sees only pages of this origin.
    policy ??= /** @type {any} */ (window).trustedTypes?.createPolicy("webmcp", plain);
  } catch {
    policy = plain;
  }
  try {
    return new DOMParser().parseFromString((policy ?? plain).createHTML(html), "text/html");
  } catch {
    return null;
  }
}

/** Plan to update the live regions. @param {Document} next @param {boolean} samePath */
export function planRegions(next, samePath) {
  const twins = new Map(liveRegions(next).map((region) => [region.getAttribute("id"), region]));
  /** @type {[Element, Element][]} */
  const regions = liveRegions(document).flatMap((region) => {
    const twin = twins.get(region.getAttribute("id"));
    return twin ? [[region, twin]] : [];
  });
  return regions.length ? plan(next, regions, compareOutside(next, samePath)) : null;
}

/** Plan to replace the body, for a page that no navigation can reach. @param {Document} next */
export function planBody(next) {
  const update = plan(next, [[document.body, next.body]], []);
  if (!update?.whole) return null;
  /** @type {Update["apply"]} */
  const apply = (url, arrive) =>
    update.apply(url, () => {
      const styles = "link[rel=stylesheet], style";
      const key = (/** @type {Element} */ style) => style.getAttribute("href") ?? style.textContent;
      const loaded = [...document.head.querySelectorAll(styles)].map(key);
      const wanted = [...next.head.querySelectorAll(styles)];
      document.head.append(...wanted.filter((style) => !loaded.includes(key(style))));
      arrive?.();
    });
  return { whole: true, apply };
}

/**
 * @param {Document} next @param {[Element, Element][]} regions
 * @param {[Element, Element][] | null} controls those outside, or null if the page differs there
 * @returns {Update}
 */
function plan(next, regions, controls) {
  const typed = unsaved();
  const focused = document.activeElement;
  /** @type {Pins} */
  const pins = new Map();
  const safe = regions.filter(([from, to]) => {
    const pin = pinner(from, to, pins);
    if (!typed.every((field) => !from.contains(field) || pin(field))) return false;
    if (focused && from.contains(focused)) pin(focused);
    return true;
  });
  const whole = controls !== null && safe.length === regions.length;

  /** @type {Update["apply"]} */
  function apply(url, arrive) {
    announce("before-update", { url });
    // The morph takes `next` apart.
    const tags = tagsOf(next);
    const path = location.pathname;
    for (const [from, to] of safe) morph(from, to, pins, typed);
    if (whole) {
      for (const [from, to] of controls) if (!typed.includes(from)) copyDefault(from, to);
      resetControls(typed);
      document.title = next.title;
    }
    if (focused instanceof HTMLElement && document.activeElement !== focused) {
      focused.focus({ preventScroll: true });
    }
    arrive?.();
    // New tags mark a new page, for which the session is read again.
    const isSame = path === location.pathname && textOf(tags) === textOf(tagsOf(document));
    if (whole && !isSame) setTags(document, tags);
    // htmx does not watch the DOM for new elements.
    for (const [region] of safe) /** @type {any} */ (window).htmx?.process?.(region);
    announce("updated", { url });
  }

  return { whole, apply };
}

/** Let new HTML stand for the page that the tab is already on. @param {Document} next */
export function keepTags(next) {
  const copies = tagsOf(document).map((tag) => tag.cloneNode(true));
  setTags(next, copies);
}

/** @param {Document} page */
function tagsOf(page) {
  return [...page.querySelectorAll(TAG)];
}

/** @param {Element[]} tags */
function textOf(tags) {
  return tags.map((tag) => tag.textContent).join();
}

/** @param {Document} page @param {Node[]} tags */
function setTags(page, tags) {
  for (const tag of tagsOf(page)) tag.remove();
  page.body.append(...tags);
}

/** Give a control the value that the server rendered. @param {Element} from @param {Element} to */
function copyDefault(from, to) {
  if (from instanceof HTMLSelectElement && to instanceof HTMLSelectElement) {
    [...to.options].forEach(({ defaultSelected }, index) =>
      from.options[index]?.toggleAttribute("selected", defaultSelected),
    );
  } else if (from instanceof HTMLTextAreaElement) {
    from.defaultValue = to.textContent ?? "";
  } else {
    from.toggleAttribute("checked", to.hasAttribute("checked"));
    const value = to.getAttribute("value");
    if (value) from.setAttribute("value", value);
    // An empty hidden field is there for a script to fill.
    else if (!from.matches("[type=hidden]")) from.removeAttribute("value");
  }
}
