// Answers a part of the page from the cube that follows the selection best, and says what that cannot follow.

import { cellsOf } from "./cubes.js";
import { INTERVALS, classLabel, labelText, periodText, report } from "./data.js";
import { Figures } from "./figures.js";
import { isWholeLog } from "./selection.js";

/**
 * @typedef {object} Question
 * @property {[number, number][]} labels
 * @property {import("./report").Period} period
 * @property {number | null} [class] Only that class, or with null only the roots. Without it, every path.
 * @property {boolean} [outermost] A transaction inside another of its class does not count.
 * @property {"path" | "class" | "time" | number} by What the rows are. A number is a key.
 * @property {boolean} [needsHistograms]
 */

/**
 * The interval edges of `cube` that lie around `period`.
 * @param {import("./report").Cube} cube
 * @param {import("./report").Period} period
 * @returns {import("./report").Period}
 */
function widened({ edges }, [from, until]) {
  return [edges.findLast((edge) => edge <= from) ?? 0, edges.find((edge) => edge >= until) ?? INTERVALS];
}

/**
 * About how many doublings too much `cube` would count, or Infinity if it has no answer.
 * @param {import("./report").Cube} cube
 * @param {Question} question
 */
function costOf(cube, { labels, period, class: index, by, needsHistograms }) {
  if (typeof by === "number" && !cube.keys.includes(by)) return Infinity;
  if ((index === undefined && !cube.hasPaths) || (needsHistograms && !cube.hasHistograms)) return Infinity;
  let cost = (cube.hasHistograms ? 0 : 0.1) + (index !== null && !cube.hasPaths ? 3 : 0);
  for (const [key, value] of labels.filter((label) => !cube.keys.includes(label[0]))) {
    const { values } = report.keys[key];
    cost += 0.5 + Math.log2((1 + values.reduce((sum, it) => sum + it[1], 0)) / (1 + values[value][1]));
  }
  const stretches = cube.edges.length - 1;
  // A plot of a few stretches shows nothing.
  if (by === "time") return cost + Math.log2(INTERVALS / stretches) + (stretches < Math.min(INTERVALS, 6) ? 1000 : 0);
  const [from, until] = widened(cube, period);
  const excess = Math.log2((until - from) / (period[1] - period[0]));
  return cost + (excess > 0 ? 0.5 + excess : 0);
}

/**
 * @param {import("./report").Cube} cube
 * @param {Question} question
 */
function caveatOf(cube, { labels, period, class: index, by }) {
  const missed = labels.filter((label) => !cube.keys.includes(label[0])).map(labelText);
  const sentences = missed.length > 0 ? [`This cannot follow ${missed.join(" or ")}, and counts the others too.`] : [];
  if (typeof index === "number" && !cube.hasPaths) sentences.push(`This cannot follow ${classLabel(index)}, and counts all roots.`);
  const covered = widened(cube, period);
  if (by !== "time" && String(covered) !== String(period)) {
    sentences.push(`This cannot follow the period, and covers ${isWholeLog(covered) ? "the whole log" : periodText(covered)}.`);
  }
  sentences.push(...labels.flatMap(([key]) => (cube.keys.includes(key) ? report.keys[key].caveats : [])));
  return sentences.join(" ");
}

/**
 * Rows by time cover the whole log, so that a plot can show what surrounds the period.
 * @param {Question} question
 */
export function ask(question) {
  const { labels, class: index, outermost, by } = question;
  const costs = report.cubes.map((it) => costOf(it, question));
  const least = Math.min(...costs);
  if (least === Infinity) return null;
  const cube = report.cubes[costs.indexOf(least)];
  const period = widened(cube, by === "time" ? [0, INTERVALS] : question.period);
  const [first, last] = period.map((edge) => cube.edges.indexOf(edge));
  const followed = labels.map(([key, value]) => [cube.keys.indexOf(key), value]).filter(([at]) => at >= 0);
  const counted = report.paths.map((path) => {
    if (index === undefined) return true;
    return index === null ? path.isTop : path.class === index && (path.isOutermost || !outermost);
  });
  const column = typeof by === "number" ? cube.keys.indexOf(by) : -1;

  /** @type {Map<number, Figures>} */
  const rows = new Map();
  for (const { values, path, stretch, figures } of cellsOf(cube)) {
    if (stretch < first || stretch >= last || (cube.hasPaths && !counted[path])) continue;
    if (!followed.every(([at, value]) => values[at] === value)) continue;
    const row = by === "time" ? stretch : by === "path" ? path : by === "class" ? report.paths[path].class : values[column];
    if (row === null) continue;
    if (!rows.has(row)) rows.set(row, new Figures());
    rows.get(row)?.add(figures);
  }
  return { rows, cube, period, caveat: caveatOf(cube, question) };
}
