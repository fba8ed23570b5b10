// The figures of any set of transactions, added up as the command line does.

/** @typedef {import("./report").Measured} Measured */

export class Figures {
  count = 0;
  failed = 0;
  aborted = 0;
  unfinished = 0;
  totalNs = 0;
  selfNs = 0;
  minNs = 0;
  maxNs = 0;
  /** The outermost bytes in their trees. @type {Measured} */
  bytes = null;
  /** By the position of the quantity. @type {(number | undefined)[]} */
  quantities = [];
  /** The histograms that were added: in each, a bucket and its count in turn. @type {number[][]} */
  histograms = [];
  /** @type {[ns: number, count: number][] | null} */
  #spread = null;

  /** @param {Figures} other */
  add(other) {
    if (other.count > 0) this.minNs = this.count > 0 ? Math.min(this.minNs, other.minNs) : other.minNs;
    this.maxNs = Math.max(this.maxNs, other.maxNs);
    this.count += other.count;
    this.failed += other.failed;
    this.aborted += other.aborted;
    this.unfinished += other.unfinished;
    this.totalNs += other.totalNs;
    this.selfNs += other.selfNs;
    if (other.bytes !== null) this.bytes = (this.bytes ?? 0) + other.bytes;
    other.quantities.forEach((sum, at) => (this.quantities[at] = (this.quantities[at] ?? 0) + (sum ?? 0)));
    this.histograms.push(...other.histograms);
  }

  /** Durations in rising order, each with its count. Ask only when all has been added. */
  get spread() {
    if (this.#spread) return this.#spread;
    /** @type {Map<number, number>} */
    const counts = new Map();
    for (const pairs of this.histograms) {
      for (let at = 0; at < pairs.length; at += 2) counts.set(pairs[at], (counts.get(pairs[at]) ?? 0) + pairs[at + 1]);
    }
    const buckets = [...counts].sort((a, b) => a[0] - b[0]);
    this.#spread = buckets.map(([bucket, number]) => [Math.min(Math.max(middleOf(bucket), this.minNs), this.maxNs), number]);
    return this.#spread;
  }

  /** @returns {Measured} */
  get meanNs() {
    return this.count > 0 ? Math.floor(this.totalNs / this.count) : null;
  }

  /**
   * By the nearest rank. Null without a histogram.
   * @param {number} perMille
   */
  percentileNs(perMille) {
    if (this.count === 0 || this.histograms.length === 0) return null;
    let rank = Math.ceil((this.count * perMille) / 1000);
    if (rank <= 1) return this.minNs;
    if (rank >= this.count) return this.maxNs;
    return this.spread.find(([, number]) => (rank -= number) <= 0)?.[0] ?? null;
  }
}

/**
 * The buckets are those of the log format: 64 to each power of two.
 * @param {number} bucket
 */
function middleOf(bucket) {
  const shift = Math.max((bucket >> 6) - 1, 0);
  return (bucket - shift * 64) * 2 ** shift + Math.floor((2 ** shift - 1) / 2);
}
