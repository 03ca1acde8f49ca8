// The order of one tab's calls. A write waits for every earlier call, and a read for earlier
// writes; reads overlap.

export class Queue {
  /** @type {Promise<unknown>} */
  #writes = Promise.resolve();
  /** @type {Promise<unknown>} */
  #everything = Promise.resolve();
  pending = 0;

  /** @template Result @param {boolean} write @param {() => Promise<Result>} job */
  run(write, job) {
    this.pending++;
    const result = (write ? this.#everything : this.#writes).then(job).finally(() => {
      this.pending--;
    });
    const settled = Promise.allSettled([write || this.#everything, result]).then(() => {});
    this.#everything = settled;
    if (write) this.#writes = settled;
    return result;
  }
}

export const calls = new Queue();
