// The embedded report, and the names of what is in it.

import { byId } from "./dom.js";

/** @typedef {import("./report").Period} Period */

/** @type {import("./report").Report} */
export const report = JSON.parse(byId("report").textContent ?? "");

export const INTERVALS = report.timeline.instants.length - 1;

/** @type {Period} */
export const WHOLE_LOG = [0, INTERVALS];

export const HAS_APPLICATIONS = new Set(report.classes.map((it) => it.application)).size > 1;

/** @param {number | null} index */
export function classLabel(index) {
  if (index === null) return "all roots";
  const { name, application } = report.classes[index];
  return HAS_APPLICATIONS ? `${name} (${application})` : name;
}

/** @param {string} word A line's mark, or a column's heading. */
export function wentWrong(word) {
  return /^(failed|aborted|unfinished)$/.test(word);
}

/** @param {[number, number]} label */
export function labelText([key, value]) {
  const { name, values } = report.keys[key];
  return value === 0 ? `no ${name}` : `${name}=${values[value][0]}`;
}

/**
 * `09:00:05 to 09:00:10`, with dates where the log has several.
 * @param {Period} period
 */
export function periodText(period) {
  return period.map(edgeText).join(" to ");
}

/** @param {number} edge */
export function edgeText(edge) {
  const { times } = report.timeline;
  const [date, time] = times[edge].split(" ");
  return times[0].startsWith(date) && times[INTERVALS - 1].startsWith(date) ? time : `${date} ${time}`;
}

/**
 * The part of `period` that the log covers, which rates are over.
 * @param {Period} period
 */
export function secondsIn([from, until]) {
  const { intervalNs, spanNs } = report.timeline;
  // A period that reaches an end of the plots has no limit there.
  const first = from > 0 ? Math.max(from * intervalNs, spanNs[0]) : spanNs[0];
  const last = until < INTERVALS ? Math.min(until * intervalNs, spanNs[1]) : spanNs[1];
  return last > first ? (last - first) / 1e9 : null;
}
