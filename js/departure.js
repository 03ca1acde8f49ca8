// Real navigation. It happens once, to the last destination, when no call has been pending for a
// moment, so that every result is delivered first. While the tab is leaving, nothing is sent.

import { currentManifest } from "./manifest.js";
import { address, announce } from "./protocol.js";
import { calls } from "./queue.js";
import { unsaved } from "./typing.js";

const IDLE_MS = 250;
// A download or a cancelled navigation leaves the page in place, and not every browser says so.
const GIVE_UP_MS = 10_000;

/** @type {{to: string, from: string} | null} */
let planned = null;
let leavingUntil = 0;
let timer = 0;

export const isLeaving = () => performance.now() < leavingUntil;

/** Where the tab is about to go, unless the person has moved it since. */
export function destination() {
  return planned?.from === address(location.href) ? planned.to : null;
}

/** @param {string | null} url */
export function setDestination(url) {
  planned = url ? { to: url, from: address(location.href) } : null;
  departWhenIdle();
}

/** Start the wait again. Called as each call ends. */
export function departWhenIdle() {
  clearTimeout(timer);
  if (planned) timer = setTimeout(depart, IDLE_MS);
}

export function watchDepartures() {
  const stay = () => (leavingUntil = 0);
  // The person's own navigation wins over ours.
  addEventListener("beforeunload", leave);
  addEventListener("pageshow", (event) => event.persisted && stay());
  /** @type {any} */ (window).navigation?.addEventListener("navigateerror", stay);
}

function leave() {
  planned = null;
  leavingUntil = performance.now() + GIVE_UP_MS;
}

function depart() {
  if (calls.pending) return;
  const url = destination();
  planned = null;
  if (!url || isLeaving()) return;
  if (unsaved().length) return announce("stale", { url });
  announce("before-update", { url });
  if (address(url) !== address(location.href)) {
    location.assign(url);
  } else if (currentManifest()?.once) {
    // A reload would post the form again.
    location.replace(address(url));
  } else {
    history.replaceState(history.state, "", url);
    location.reload();
  }
  leave();
}
