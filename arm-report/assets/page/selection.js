// What is chosen. It lives in the address alone, so that a reload, Back and a link all keep it.

import { HAS_APPLICATIONS, INTERVALS, WHOLE_LOG, labelText, periodText, report } from "./data.js";

/**
 * @typedef {object} Chosen
 * @property {number | null} class Null for all roots.
 * @property {boolean} isOpening Nobody has chosen that class, so only the plots and trees are of it.
 * @property {[key: number, value: number][]} labels
 * @property {import("./report").Period} period
 * @property {Map<string, string>} sorts By table: a heading, with `-` before it for largest first.
 * @property {string | null} theme
 */

/** The selection, and what the address names that the page does not have. */
export function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  /** @type {string[]} */
  const unknown = [];
  /** @type {Chosen} */
  const chosen = {
    class: report.findings[0]?.choice.class ?? 0,
    isOpening: true,
    labels: [],
    period: WHOLE_LOG,
    sorts: new Map(),
    theme: null,
  };
  for (const [field, text] of fields) {
    if (!take(chosen, field, text, fields.get("application"))) unknown.push(`${field}=${text}`);
  }
  if (chosen.period[0] >= chosen.period[1] && INTERVALS > 0) {
    chosen.period = WHOLE_LOG;
    unknown.push("that period");
  }
  return { chosen, unknown };
}

/**
 * False if the page has no such thing.
 * @param {Chosen} chosen
 * @param {string} field
 * @param {string} text
 * @param {string | null} application
 */
function take(chosen, field, text, application) {
  if (field === "roots") Object.assign(chosen, { class: null, isOpening: false });
  else if (field === "class") {
    const at = report.classes.findIndex(
      (it) => it.isSelected && it.name === text && it.application === (application ?? it.application),
    );
    if (at < 0) return false;
    Object.assign(chosen, { class: at, isOpening: false });
  } else if (field.startsWith("where.")) {
    const key = report.keys.findIndex((it) => `where.${it.name}` === field);
    const value = report.keys[key]?.values.findIndex((it) => it[0] === text) ?? -1;
    if (value < 0) return false;
    chosen.labels = withLabel(chosen.labels, key, value);
  } else if (field === "since" || field === "until") {
    const [time, edges] = [Date.parse(text), report.timeline.instants.map(Date.parse)];
    if (Number.isNaN(time)) return false;
    const [from, until] = chosen.period;
    if (field === "since") chosen.period = [Math.max(edges.findLastIndex((edge) => edge <= time), 0), until];
    else chosen.period = [from, Math.min(edges.filter((edge) => edge < time).length, INTERVALS)];
  } else if (field.startsWith("sort.")) chosen.sorts.set(field.slice("sort.".length), text);
  else if (field === "theme" && /^(light|dark)$/.test(text)) chosen.theme = text;
  return true;
}

/**
 * A key has one value at a time.
 * @param {Chosen["labels"]} labels
 * @param {number} key
 * @param {number | null} value
 * @returns {Chosen["labels"]}
 */
export function withLabel(labels, key, value) {
  const others = labels.filter((label) => label[0] !== key);
  return value === null ? others : [...others, [key, value]];
}

/** @param {Chosen} chosen */
export function addressOf({ class: index, isOpening, labels, period, sorts, theme }) {
  const fields = new URLSearchParams();
  if (index === null) fields.set("roots", "all");
  else if (!isOpening) {
    fields.set("class", report.classes[index].name);
    if (HAS_APPLICATIONS) fields.set("application", report.classes[index].application);
  }
  for (const [key, value] of labels) fields.set(`where.${report.keys[key].name}`, report.keys[key].values[value][0]);
  if (period[0] > 0) fields.set("since", report.timeline.instants[period[0]]);
  if (period[1] < INTERVALS) fields.set("until", report.timeline.instants[period[1]]);
  for (const [table, order] of sorts) fields.set(`sort.${table}`, order);
  if (theme) fields.set("theme", theme);
  // An empty fragment would scroll to the top.
  return fields.toString().replaceAll("%3A", ":") || "start";
}

/**
 * Changes the selection, as a step that Back undoes.
 * @param {Partial<Chosen>} change
 */
export function choose(change) {
  const { chosen } = readAddress();
  location.hash = addressOf({ ...chosen, isOpening: chosen.isOpening && !("class" in change), ...change });
  // The browser's own event comes later, and the caller may want to move the focus first.
  dispatchEvent(new Event("hashchange"));
}

/**
 * The class that the tables by label and the flame graph are of.
 * @param {Chosen} chosen
 */
export function narrowedClass(chosen) {
  return chosen.isOpening ? null : chosen.class;
}

/** @param {import("./report").Period} period */
export function isWholeLog([from, until]) {
  return from === 0 && until === INTERVALS;
}

/**
 * `For user=ann, from 09:00 to 09:05.`
 * @param {Chosen} chosen
 */
export function scopeText({ labels, period }) {
  const when = isWholeLog(period) ? "the whole log" : periodText(period);
  return `For ${[...labels.map(labelText), when].join(", ")}.`;
}
