// The page's end of docs/protocol.md. Sending never throws: a failure is an envelope too.

import { foreign, interrupted } from "./errors.js";

/**
 * @typedef {{isError?: boolean, error?: string, url?: string, [key: string]: unknown}} Reply
 * @typedef {{name: string, title?: string, description: string, inputSchema?: object,
 *   annotations?: Record<string, boolean>}} Descriptor
 * @typedef {Descriptor & {method: string, url: string, path?: Record<string, string>,
 *   confirm?: string, price?: string, describe?: boolean}} Action
 * @typedef {{tools: Action[], state: Descriptor, partial?: boolean, stateUrl?: string,
 *   once?: boolean, csrf?: boolean, dock?: boolean}} Manifest
 * @typedef {{url?: string, html?: string, manifest?: Manifest}} Show
 * @typedef {{headers: Record<string, string>, user: unknown}} Session
 * @typedef {{reply?: Reply, tokens?: number, cursors?: Record<string, string>, show?: Show,
 *   room?: number, retry?: string, session?: Session, digests?: Record<string, string>,
 *   consumes?: boolean, manifest?: Manifest, tool?: Action | null, html?: string,
 *   moved?: string, fetchMs?: number, serverTiming?: string | null}} Envelope
 * @typedef {{kind: string, url: string, method?: string, body?: string, write?: boolean,
 *   headers?: Record<string, string>}} Exchange
 */

/** How long the page waits for a request of its own, which no host can cancel. */
export const PATIENCE_MS = 30_000;

/** @param {Exchange} exchange @param {AbortSignal} signal @returns {Promise<Envelope>} */
export async function send({ kind, url, method, body, headers, write = false }, signal) {
  const start = performance.now();
  /** @type {Envelope} */
  let envelope;
  try {
    const response = await fetch(url, {
      method,
      body,
      signal,
      headers: { ...headers, WebMCP: kind },
      mode: "same-origin",
      cache: "no-store",
      redirect: "manual",
    });
    if (response.headers.get("WebMCP") === "reply") {
      envelope = await response.json();
      envelope.serverTiming = response.headers.get("Server-Timing");
    } else {
      envelope = { reply: foreign(response, write) };
    }
  } catch {
    envelope = { reply: interrupted(write) };
  }
  envelope.fetchMs = performance.now() - start;
  return envelope;
}

/**
 * Send a request that changes nothing, and once more if a cache may have stood in for the view.
 * @param {Exchange} exchange @param {AbortSignal} [signal]
 */
export async function read(exchange, signal = AbortSignal.timeout(PATIENCE_MS)) {
  const envelope = await send(exchange, signal);
  if (envelope.retry !== "uncached") return envelope;
  const url = new URL(exchange.url, location.href);
  url.search += `${url.search ? "&" : ""}_webmcp=${randomKey()}`;
  return send({ ...exchange, url: url.href }, signal);
}

export function randomKey() {
  const words = crypto.getRandomValues(new Uint32Array(4));
  return Array.from(words, (word) => word.toString(16).padStart(8, "0")).join("");
}

/** A URL without its fragment: the part that names a page. @param {string} url */
export function address(url) {
  return new URL(url, location.href).href.split("#")[0];
}

/** @param {string} name @param {object} detail */
export function announce(name, detail) {
  document.dispatchEvent(new CustomEvent(`webmcp:${name}`, { detail }));
}

/**
 * A short hash of a JSON value, whatever the order of its keys.
 * @param {unknown} value
 */
export function fingerprint(value) {
  const text = JSON.stringify(value, (_, part) =>
    part?.constructor === Object
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part,
  );
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) {
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  }
  return (hash >>> 0).toString(36);
}
