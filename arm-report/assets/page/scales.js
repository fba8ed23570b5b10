// The plots' axes.

import { report } from "./data.js";
import { duration, trimmed } from "./units.js";

/**
 * @typedef {object} Scale
 * @property {(value: number) => number} height From 0 at the bottom to 1 at the top.
 * @property {[value: number, text: string][]} ticks
 */

/** Round steps of a clock, in nanoseconds. */
const CLOCK_STEPS = [
  ...[1e6, 1e7, 1e8].flatMap((ten) => [ten, 2 * ten, 5 * ten]),
  ...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].map((seconds) => seconds * 1e9),
  ...[1, 2, 3, 6, 12, 24].map((hours) => hours * 3600e9),
];

/** The narrowest that a plot gets, on a phone or on paper. */
const NARROWEST_PIXELS = 270;

/**
 * The edges that get a label.
 * @param {import("./report").Period} view
 */
export function timeTicks([from, until]) {
  const { intervalNs, phase, ticks } = report.timeline;
  /** @param {number} step */
  const every = (step) => [...ticks.keys()].filter((at) => at >= from && at <= until && (phase + at) % step === 0);
  /** @param {number} step */
  const fits = (step) => {
    const longest = Math.max(...every(step).map((at) => ticks[at].length));
    return (NARROWEST_PIXELS * step) / (until - from) >= longest * 6 + 8;
  };
  const steps = [1, ...CLOCK_STEPS.map((ns) => ns / intervalNs).filter(Number.isInteger)];
  return every(steps.find(fits) ?? Math.ceil((until - from) / 3));
}

/**
 * @param {number[]} values
 * @param {(value: number) => string} format
 * @returns {Scale}
 */
export function linearScale(values, format) {
  const most = Math.max(0, ...values) || 1;
  const ten = 10 ** Math.floor(Math.log10(most / 4));
  const step = ten * ([1, 2, 5].find((digit) => digit * ten * 4 >= most) ?? 10);
  const steps = Math.ceil((most * 1.02) / step);
  return {
    height: (value) => Math.max(value, 0) / (steps * step),
    ticks: Array.from({ length: steps + 1 }, (_, at) => [at * step, trimmed(format(at * step))]),
  };
}

/**
 * Logarithmic, and over a factor of 4 at least, so that like durations look alike.
 * @param {number[]} durationsNs
 * @returns {Scale & {at: (height: number) => number}}
 */
export function durationScale(durationsNs) {
  const [least, most] = [Math.max(Math.min(...durationsNs), 1), Math.max(...durationsNs, 1)];
  const margin = Math.max(Math.sqrt((4 * least) / most), (most / least) ** 0.05);
  const [low, decades] = [least / margin, Math.log10((most / least) * margin ** 2)];
  const digits = decades > 3 ? [1] : decades > 1.8 ? [1, 3] : decades > 0.9 ? [1, 2, 5] : [1, 1.5, 2, 3, 5, 7];
  const every = Math.ceil(decades / 7);
  const round = Array.from({ length: 20 }, (_, power) => digits.map((digit) => digit * 10 ** (power * every))).flat();
  return {
    height: (ns) => Math.max(Math.log10(ns / low) / decades, 0),
    at: (height) => low * 10 ** (height * decades),
    ticks: round.filter((ns) => ns >= low && ns <= most * margin && Number.isInteger(ns)).map((ns) => [ns, trimmed(duration(ns))]),
  };
}
