// Turns a call's arguments into a request. The server validates them all, but it can't guard the
// path: a value that passes here leads to the tool's own route and no other.

/** @import { Action, Exchange } from "./protocol.js" */

const PARAMETER = /\{(\w+)\}/g;
const ONE_SEGMENT = /^[^/]+$/;

/**
 * @param {Action} action @param {Record<string, unknown>} input
 * @returns {{exchange: Exchange, problems?: undefined} | {problems: Record<string, string>}}
 */
export function prepare(action, input) {
  const { path, rest, problems } = fillPath(action, input);
  if (Object.keys(problems).length) return { problems };
  const url = new URL(path, location.origin);
  const { method } = action;
  const common = { kind: `call ${action.name}`, method, write: !action.annotations?.readOnlyHint };
  if (method !== "GET") {
    const headers = { "Content-Type": "application/json" };
    return { exchange: { ...common, url: url.href, headers, body: JSON.stringify(rest) } };
  }
  let kinds = "";
  for (const [name, value] of Object.entries(rest)) {
    url.searchParams.append(name, typeof value === "string" ? value : JSON.stringify(value));
    kinds += typeof value === "string" ? "t" : "j";
  }
  return { exchange: { ...common, url: url.href, headers: { "WebMCP-Kinds": kinds } } };
}

/** The action's URL, if the page binds all its path parameters. @param {Action} action */
export function boundUrl(action) {
  const { path, problems } = fillPath(action, {});
  return Object.keys(problems).length ? null : new URL(path, location.origin).href;
}

/** @param {Action} action @param {Record<string, unknown>} input */
function fillPath({ url, path: patterns = {} }, input) {
  const rest = { ...input };
  /** @type {Record<string, string>} */
  const problems = {};
  const path = url.replace(PARAMETER, (_, name) => {
    // JSON sends 1.0 as 1, and Werkzeug's float pattern insists on the point.
    const needsPoint = Number.isInteger(input[name]) && patterns[name]?.endsWith("\\d+\\.\\d+");
    const value = needsPoint ? `${input[name]}.0` : input[name];
    delete rest[name];
    const problem = pathProblem(value, patterns[name]);
    if (problem) problems[name] = problem;
    return problem ? "" : String(value).split("/").map(encodeURIComponent).join("/");
  });
  return { path, rest, problems };
}

/** @param {unknown} value @param {string} [pattern] */
function pathProblem(value, pattern) {
  if (value == null || value === "") return "required";
  if (typeof value !== "string" && typeof value !== "number") return "must be a string or number";
  // In a path, the server can't tell that the browser has already rounded it.
  if (Number.isInteger(value) && !Number.isSafeInteger(value))
    return "too big; send it as a string";
  const text = String(value);
  if (/\p{Surrogate}/u.test(text)) return "must be valid Unicode";
  if (/^\/|\/\/|(^|\/)\.\.?(\/|$)/.test(text)) return 'must have no empty, "." or ".." segment';
  if (accepts(pattern, text)) return null;
  if (pattern === "[0-9]+") return "must be an integer, 0 or more";
  return !pattern || pattern === "[^/]+" ? 'must have no "/"' : `must match ${pattern}`;
}

/**
 * Try a route's pattern, which is in Python's dialect.
 * @param {string | undefined} pattern @param {string} text
 */
function accepts(pattern, text) {
  if (!pattern) return ONE_SEGMENT.test(text);
  // Python's \w covers every script.
  const sample = pattern.includes("\\w") ? text.replace(/(?!\w)[\p{L}\p{N}]/gu, "a") : text;
  try {
    return new RegExp(`^(?:${pattern.replaceAll("(?P<", "(?<")})$`).test(sample);
  } catch {
    return ONE_SEGMENT.test(text);
  }
}
