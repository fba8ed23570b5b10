// Reads the cells that src/html/cubes.rs writes, when they are first needed.

import { report } from "./data.js";
import { Figures } from "./figures.js";

/** @typedef {import("./report").Cube} Cube */
/** @typedef {{values: number[], path: number, stretch: number, figures: Figures}} Cell */

const DIGITS = new Uint8Array(128);
[..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"].forEach((digit, value) => {
  DIGITS[digit.charCodeAt(0)] = value;
});

const FIELDS = /** @type {const} */ (["count", "failed", "aborted", "unfinished", "totalNs", "selfNs", "minNs", "maxNs", "bytes"]);

/** @type {Map<Cube, Cell[]>} */
const decoded = new Map();

/** @param {Cube} cube */
export function cellsOf(cube) {
  const cells = decoded.get(cube) ?? decode(cube);
  decoded.set(cube, cells);
  return cells;
}

/** @param {Cube} cube */
function decode({ cells: text, keys, hasHistograms }) {
  let at = 0;
  const next = () => {
    for (let number = 0, scale = 1; ; scale *= 32) {
      const digit = DIGITS[text.charCodeAt(at++)];
      number += (digit & 31) * scale;
      if (!(digit & 32)) return number;
    }
  };
  // The sign is the lowest bit, which a large number would round away.
  const signed = () => (DIGITS[text.charCodeAt(at)] & 1 ? (1 - next()) / 2 : next() / 2);

  /** @type {Cell[]} */
  const cells = [];
  while (at < text.length) {
    const [values, path, stretch, present] = [keys.map(next), next(), next(), next()];
    const figures = new Figures();
    for (let bit = 0; bit < FIELDS.length + report.quantities.length; bit++) {
      if (!((present >> bit) & 1)) continue;
      if (bit < FIELDS.length) figures[FIELDS[bit]] = signed();
      else figures.quantities[bit - FIELDS.length] = signed();
    }
    if (hasHistograms) {
      const pairs = [];
      for (let left = next(), bucket = 0; left > 0; left--) pairs.push((bucket += next()), next());
      figures.histograms.push(pairs);
    }
    cells.push({ values, path, stretch, figures });
  }
  return cells;
}
