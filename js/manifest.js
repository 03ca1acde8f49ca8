// Which tools the page has now. The tags in the DOM are the authority, and their bindings win. The
// server adds what depends on the visitor, and speaks for a page whose tag a swap left behind.

import { boundUrl } from "./arguments.js";
import { address, read } from "./protocol.js";

/** @import { Action, Manifest } from "./protocol.js" */

export const TAG = "script[data-webmcp]";

/** The path at which each tag was first seen. @type {WeakMap<Element, string>} */
const seenAt = new WeakMap();
/** @type {{element: Element, text: string | null}[]} */
let tags = [];
let path = "";
/** @type {Manifest[]} */
let declared = [];
/** True when every tag was rendered for another path. */
let leftBehind = false;
/** The server's manifest, or null for a page with no tag. @type {Manifest | null | undefined} */
let served;
/** @type {Map<string, Action | null>} */
let described = new Map();

/** Read the DOM's tags, and say whether they or the page's path have changed. */
export function readTags() {
  const found = [...document.querySelectorAll(TAG)].map((element) => ({
    element,
    text: element.textContent,
  }));
  const same = (/** @type {(typeof tags)[0]} */ tag, /** @type {number} */ index) =>
    tag.element === tags[index].element && tag.text === tags[index].text;
  if (path === location.pathname && found.length === tags.length && found.every(same)) return false;
  [tags, path] = [found, location.pathname];
  for (const { element } of tags) if (!seenAt.has(element)) seenAt.set(element, path);
  const isCurrent = (/** @type {Element} */ element) => seenAt.get(element) === path;
  leftBehind = tags.length > 0 && !tags.some(({ element }) => isCurrent(element));
  // Turbo piles up the scripts of every head that it has seen.
  declared = tags
    .filter(({ element }) => leftBehind || isCurrent(element) || !document.head.contains(element))
    .map(({ text }) => JSON.parse(text ?? ""));
  return true;
}

/** The page's tools and settings, or null if it has no tag. @returns {Manifest | null} */
export function currentManifest() {
  const manifest = undescribed();
  if (!manifest) return null;
  const tools = manifest.tools.flatMap((action) => {
    const personal = action.describe ? described.get(action.name) : undefined;
    return personal === null ? [] : [{ ...action, ...personal }];
  });
  return { ...manifest, tools };
}

/** @returns {Manifest | null} */
function undescribed() {
  const own = leftBehind && served !== undefined ? (served ? [served] : []) : declared;
  if (!own.length) return null;
  /** @type {Manifest} */
  const merged = Object.assign({}, ...own);
  const actions = new Map(own.flatMap(({ tools }) => tools).map((action) => [action.name, action]));
  const extra = (merged.partial && served?.tools) || [];
  // After a swap that kept the URL, the server's list is bound to the record that was shown before.
  if (extra.every(({ name, url }) => (actions.get(name)?.url ?? url) === url)) {
    for (const action of extra) actions.set(action.name, action);
  }
  return { ...merged, tools: [...actions.values()] };
}

/** Whether the tool list can change while the tags stay the same. */
export function dependsOnVisitor() {
  return declared.some(({ partial, tools }) => partial || tools.some(({ describe }) => describe));
}

/** Where page reads go, or null for a page that must not be fetched. */
export function pageReadUrl() {
  const manifest = currentManifest() ?? declared.at(-1);
  if (manifest?.stateUrl) return address(manifest.stateUrl);
  return manifest?.once ? null : address(location.href);
}

/**
 * Ask the server for what the tags can't say. Answers for a page that has gone are dropped.
 * @param {Manifest} [known] a manifest just read for this page, which saves a request
 */
export async function complete(known) {
  const asked = tags;
  const url = leftBehind && !declared.at(-1)?.once ? address(location.href) : pageReadUrl();
  if (known) {
    served = known;
  } else if (url && (leftBehind || declared.some(({ partial }) => partial))) {
    const { manifest, reply, retry } = await read({ kind: "tools", url });
    if (asked !== tags) return;
    if (manifest) served = manifest;
    else if (retry === "uncached" || !reply?.isError) served = null;
    else if (reply.error !== "unreachable") served = undefined;
  } else {
    served = undefined;
  }
  const actions = undescribed()?.tools.filter(({ describe }) => describe) ?? [];
  const answers = await Promise.all(actions.map(describe));
  if (asked === tags) described = new Map(answers.flat());
}

/** @param {Action} action @returns {Promise<[string, Action | null][]>} */
async function describe(action) {
  const url = boundUrl(action);
  const { tool } = url ? await read({ kind: `describe ${action.name}`, url }) : {};
  return tool === undefined ? [] : [[action.name, tool]];
}
