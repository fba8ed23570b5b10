// Numbers as the terminal's tables write them: three digits and a unit, or `-`.

/** @typedef {import("./report").Measured} Measured */

/**
 * Rust rounds an exact half to the even digit, where `toFixed` rounds it up.
 * @param {number} value
 * @param {number} decimals
 */
function fixed(value, decimals) {
  const even = /^(.*[02468])\.?50{29}$/.exec(value.toFixed(decimals + 30));
  return even ? even[1] : value.toFixed(decimals);
}

/**
 * @param {number} value
 * @param {string[]} units
 */
function scaled(value, units) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; unit++) value /= 1e3;
  const size = Math.abs(value);
  return fixed(value, size < 9.995 ? 2 : size < 99.95 ? 1 : 0) + units[unit];
}

/** @param {Measured} ns */
export function duration(ns) {
  if (ns === null) return "-";
  const size = Math.abs(ns);
  if (size < 999.5) return `${fixed(ns, 0)} ns`;
  if (size < 999.5e9) return scaled(ns / 1e3, [" µs", " ms", " s"]);
  return size < 6e12 ? scaled(ns / 60e9, [" min"]) : scaled(ns / 3600e9, [" h"]);
}

/** @param {Measured} perSecond */
export function rate(perSecond) {
  if (perSecond === null) return "-";
  if (perSecond < 0.001) return perSecond === 0 ? "0" : "<0.001";
  return perSecond < 0.9995 ? fixed(perSecond, 3) : scaled(perSecond, ["", "k", "M", "G"]);
}

/** @param {Measured} number */
export function bytes(number) {
  if (number === null) return "-";
  if (Math.abs(number) < 999.5) return `${fixed(number, 0)} B`;
  return scaled(number / 1e3, [" kB", " MB", " GB", " TB", " PB"]);
}

/** @param {Measured} number */
export function byteRate(number) {
  return number === null ? "-" : `${bytes(number)}/s`;
}

const COUNTS = new Intl.NumberFormat("en-US");

/** @param {Measured} number */
export function count(number) {
  return number === null ? "-" : COUNTS.format(number);
}

/** @param {Measured} fraction */
export function percent(fraction) {
  return fraction === null ? "-" : `${fixed(fraction * 100, 1)}%`;
}

/**
 * `10.0 ms` as `10 ms`, for round figures.
 * @param {string} text
 */
export function trimmed(text) {
  return text.replace(/\.0+(?!\d)|(\.\d*[1-9])0+(?!\d)/, "$1");
}

/**
 * One word of a command, for a shell.
 * @param {string} word
 */
export function quoted(word) {
  return /^[\p{L}\p{N}_./:=,@+…-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
