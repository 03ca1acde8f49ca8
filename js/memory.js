// What a tab remembers from one page to the next. Each store is bounded and drops its oldest entry.
// Where sessionStorage is blocked or full, a store lasts as long as the page.

/** @template Value */
export class Memory {
  /** @type {Map<string, Value>} */
  #entries = new Map();
  #key;
  #limit;

  /** @param {string} name @param {number} limit */
  constructor(name, limit) {
    this.#key = `webmcp/1/${name}`;
    this.#limit = limit;
    this.#load();
    // Other pages have written to the store while this one was in the back/forward cache.
    addEventListener("pageshow", (event) => event.persisted && this.#load());
  }

  /** @param {string} key */
  get(key) {
    return this.#entries.get(key);
  }

  all() {
    return Object.fromEntries(this.#entries);
  }

  /** @param {[string, Value][]} entries */
  add(entries) {
    for (const [key, value] of entries) {
      this.#entries.delete(key);
      this.#entries.set(key, value);
    }
    this.#entries = new Map([...this.#entries].slice(-this.#limit));
    if (entries.length) this.#save();
  }

  /** @param {string} key */
  delete(key) {
    if (this.#entries.delete(key)) this.#save();
  }

  clear() {
    this.#entries.clear();
    this.#save();
  }

  #load() {
    try {
      this.#entries = new Map(JSON.parse(sessionStorage.getItem(this.#key) ?? "[]"));
    } catch {
      // The entries in memory stand.
    }
  }

  #save() {
    try {
      sessionStorage.setItem(this.#key, JSON.stringify([...this.#entries]));
    } catch {
      // The entries in memory stand.
    }
  }
}
