// The tree that the flame graph draws: the selection's paths, and below them the watcher's states.

import { classLabel, report } from "./data.js";
import { ask } from "./question.js";
import { narrowedClass } from "./selection.js";

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {"top" | "path" | "state" | "function" | "fold"} kind
 * @property {import("./figures.js").Figures | null} figures Those of a path that the selection has.
 * @property {number} ownNs
 * @property {number} widthNs
 * @property {Frame | null} above
 * @property {Frame[]} children
 */

/**
 * @param {Frame | null} above
 * @param {string} name
 * @param {Frame["kind"]} kind
 */
function addFrame(above, name, kind) {
  /** @type {Frame} */
  const frame = { name, kind, figures: null, ownNs: 0, widthNs: 0, above, children: [] };
  above?.children.push(frame);
  return frame;
}

/** @type {typeof addFrame} */
function childFrame(above, name, kind) {
  return above?.children.find((it) => it.name === name && it.kind === kind) ?? addFrame(above, name, kind);
}

/** @param {import("./selection.js").Chosen} chosen */
export function framesOf(chosen) {
  const index = narrowedClass(chosen);
  const answer = ask({ labels: chosen.labels, period: chosen.period, by: "path" });
  const top = addFrame(null, "all", "top");
  if (!answer) return { top, caveat: "" };
  /** @type {(Frame | null)[]} */
  const frames = [];
  /** @type {string[]} */
  const fullNames = [];
  report.paths.forEach((path, at) => {
    const figures = answer.rows.get(at) ?? null;
    const isFirst = index === null ? path.parent === null : path.class === index && path.isOutermost;
    const above = isFirst ? top : frames[path.parent ?? -1];
    const name = path.class === null ? "" : classLabel(path.class);
    fullNames[at] = path.parent === null ? name : `${fullNames[path.parent]};${name}`;
    if (path.isFolded && isFirst && (index !== null || path.isTop)) childFrame(top, "(other paths)", "fold").ownNs += figures?.totalNs ?? 0;
    if (path.isFolded || !above) return;
    frames[at] = Object.assign(addFrame(above, isFirst ? fullNames[at] : name, "path"), { figures, ownNs: figures?.selfNs ?? 0 });
  });

  const [from, until] = answer.period;
  const followed = chosen.labels.filter(([key]) => answer.cube.keys.includes(key));
  for (const { path, frames: names, times } of report.states) {
    const own = times.filter(([at, values]) => at >= from && at < until && followed.every(([key, value]) => values[key] === value));
    const frame = frames[path];
    if (!frame) continue;
    const ns = Math.min(own.reduce((sum, time) => sum + time[2], 0), frame.ownNs);
    frame.ownNs -= ns;
    names.reduce((above, name, depth) => childFrame(above, name, depth === 0 ? "state" : "function"), frame).ownNs += ns;
  }
  measure(top);
  return { top, caveat: answer.caveat };
}

/**
 * A child may run beside its siblings or outlive its parent, so the parent grows to hold it.
 * @param {Frame} frame
 */
function measure(frame) {
  frame.children.forEach(measure);
  const known = frame.children.reduce((sum, child) => sum + child.widthNs, frame.ownNs);
  frame.widthNs = Math.max(known, frame.figures?.totalNs ?? 0);
  if (report.foldsPaths && frame.widthNs > known) addFrame(frame, "(other paths)", "fold").widthNs = frame.widthNs - known;
  frame.children = frame.children.filter((child) => child.widthNs > 0).sort((a, b) => b.widthNs - a.widthNs);
}
