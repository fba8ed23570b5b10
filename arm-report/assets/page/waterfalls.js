// The selection's slowest transactions, each with all that ran inside it and what the watcher saw.

import { HAS_APPLICATIONS, INTERVALS, classLabel, report, wentWrong } from "./data.js";
import { byId, element, nothing, placed, tinted } from "./dom.js";
import { scopeText } from "./selection.js";
import { count, duration, quoted } from "./units.js";

/** @typedef {import("./report").Tree} Tree */
/** @typedef {import("./report").Line} Line */

const SHOWN_TREES = 5;

/** The value that stands for all that found no room, and that no `--where` can name. */
const OTHER_VALUES = 1;

/** @param {import("./selection.js").Chosen} chosen */
export function showWaterfalls(chosen) {
  const { class: index, labels, period } = chosen;
  /** @param {Tree} tree */
  const latencyOf = ([, , , lines]) => {
    const own = index === null ? lines.slice(0, 1) : lines.filter((line) => line[0] === index);
    return Math.max(-1, ...own.map(([, mark, , , , , ns, , waitNs]) => ((ns ?? 0) + (waitNs ?? 0)) / timesOf(mark)));
  };
  const found = report.trees
    .filter(([, interval]) => interval >= period[0] && interval < period[1])
    .filter(([, , sets]) => sets.some((values) => labels.every(([key, value]) => values[key] === value)))
    .map((tree) => ({ tree, ns: latencyOf(tree) }))
    .filter(({ ns }) => ns >= 0)
    .sort((a, b) => b.ns - a.ns || a.tree[1] - b.tree[1])
    .slice(0, SHOWN_TREES);

  byId("slowest-of").textContent = classLabel(index);
  const isInside = index !== null && found.some(({ tree }) => tree[3][0][0] !== index);
  const order = isInside ? "It runs inside these trees, which come in the order of its time in them." : "By queue wait plus duration.";
  const thinned = report.heading.isThinned ? " The log is thinned, so those quicker than ARM_SLOW may be missing." : "";
  byId("slowest-scope").textContent = `${scopeText(chosen)} ${order}${thinned}`;
  const shown = found.map(({ tree }) => waterfallOf(tree));
  if (shown.length > 0) shown[0].open = true;
  const none = nothing("The page has no single transaction of this selection.");
  byId("slowest").replaceChildren(...(shown.length > 0 ? shown : [none]), ...hintOnTheRest(chosen));
}

/** @param {string} mark */
function timesOf(mark) {
  return Number(mark.replace(/\D/g, "")) || 1;
}

/** @param {import("./selection.js").Chosen} chosen */
function hintOnTheRest({ class: index, labels, period: [from, until] }) {
  const { trees, allTrees, flags, heading, keys, classes, timeline } = report;
  if (trees.length >= allTrees) return [];
  const hint = element("p", "hint rest", `The page has ${count(trees.length)} of ${count(allTrees)} trees, so it may lack some of this selection's slowest.`);
  // Added to the page's own filters, these flags could widen the selection.
  if (flags.length > 0) return [hint];
  if (labels.some(([, value]) => value === OTHER_VALUES)) return [hint];
  const words = ["arm-report", "slowest", ...heading.logs];
  if (index !== null) words.push(`--transaction=${classes[index].name}`);
  if (index !== null && HAS_APPLICATIONS) words.push(`--where=application=${classes[index].application}`);
  words.push(...labels.map(([key, value]) => `--where=${keys[key].name}=${keys[key].values[value][0]}`));
  if (from > 0) words.push(`--since=${timeline.instants[from]}`);
  if (until < INTERVALS) words.push(`--until=${timeline.instants[until]}`);
  hint.append(" This searches all: ", element("code", "", words.map(quoted).join(" ")));
  return [hint];
}

/** @param {Tree} tree */
function waterfallOf([heading, , , lines, leftOut, machine]) {
  const first = -(lines[0][8] ?? 0);
  const last = Math.max(...lines.filter((line) => line[6] !== null).map((line) => line[5]));
  /** @param {number} ns */
  const fraction = (ns) => Math.min(Math.max((ns - first) / Math.max(last - first, 1), 0), 1);
  const latency = heading.split(" ", 2).join(" ");
  const summary = element("summary", "", element("strong", "", latency), " ", element("b", "", nameOf(lines[0])));
  const trouble = lines.find((line) => wentWrong(line[1]));
  if (trouble) summary.append(" ", element("span", "mark bad", trouble === lines[0] ? trouble[1] : `${nameOf(trouble)} ${trouble[1]}`));
  summary.append(heading.slice(latency.length));
  const columns = spanRow("span columns", element("span", ""), element("span", "gap"), ["queued", "duration", "self"]);
  const hints = [leftOut > 0 ? `${count(leftOut)} more are left out.` : null, machine].filter((hint) => hint !== null);
  const rows = lines.map((line) => lineRow(line, fraction));
  return element("details", "waterfall", summary, columns, ...rows, ...hints.map((hint) => element("p", "hint", hint)));
}

/** @param {Line} line */
function nameOf([what]) {
  return typeof what === "number" ? report.classes[what].name : what;
}

/**
 * @param {Line} line
 * @param {(ns: number) => number} fraction
 */
function lineRow(line, fraction) {
  const [, mark, remarks, depth, startNs, endNs, durationNs, selfNs, waitNs] = line;
  /** @type {(className: string, fromNs: number, untilNs: number) => HTMLElement} */
  const bar = (className, fromNs, untilNs) => placed(element("span", className), fraction(fromNs), fraction(untilNs) - fraction(fromNs));
  const name = element("span", "span-name", nameOf(line));
  if (mark && mark !== "state") name.append(" ", element("span", wentWrong(mark) ? "mark bad" : "mark", mark));
  const track = element("span", "track");
  if (waitNs) track.append(bar("bar queued", startNs - waitNs / timesOf(mark), startNs));
  const isVague = durationNs === null || mark.startsWith("×") || (mark === "state" && durationNs < (endNs - startNs) / 2);
  const main = track.appendChild(bar(isVague ? "bar faint" : "bar", startNs, endNs));
  if (mark !== "state") tinted(main, nameOf(line));
  const kind = mark === "state" ? "span state" : wentWrong(mark) ? "span wrong" : "span";
  const row = spanRow(kind, name, track, [waitNs, durationNs, selfNs].map(duration));
  row.style.setProperty("--depth", String(Math.min(depth, 10)));
  if (remarks) row.append(element("span", "span-remarks", remarks));
  return row;
}

/**
 * @param {string} className
 * @param {HTMLElement} name
 * @param {HTMLElement} track
 * @param {string[]} figures
 */
function spanRow(className, name, track, figures) {
  return element("div", className, name, track, ...figures.map((text) => element("span", "figure", text)));
}
