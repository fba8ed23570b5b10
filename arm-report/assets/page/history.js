// The selection over time: percentiles, the heat map, rate and throughput.

import { HEAT_ROWS, cursor, viewOf, zoom } from "./cursor.js";
import { INTERVALS, classLabel, edgeText, report, secondsIn } from "./data.js";
import { byId } from "./dom.js";
import { Figures } from "./figures.js";
import { Plot } from "./plot.js";
import { ask } from "./question.js";
import { durationScale, linearScale } from "./scales.js";
import { choose, readAddress } from "./selection.js";
import { byteRate, count, duration, rate, trimmed } from "./units.js";

/** @typedef {import("./report").Measured} Measured */
/** @typedef {import("./plot.js").Chart} Chart */
/** @typedef {{cube: import("./report").Cube, stretches: Figures[], visible: number[]}} Course */
/** @typedef {[className: string, name: string, value: (figures: Figures, stretch: number) => Measured]} Series */

const SHADES = 8;
const NONE_STOPPED = "No transaction of this selection stopped here.";

const CHARTS = [
  { plot: new Plot("percentiles", "Duration"), chartOf: percentileChart },
  { plot: new Plot("heat", "Heat map"), chartOf: heatChart },
  { plot: new Plot("rate", "Per second"), chartOf: rateChart },
  { plot: new Plot("throughput", "Throughput"), chartOf: throughputChart },
];

const [sinceBox, untilBox] = /** @type {HTMLSelectElement[]} */ (["since", "until"].map(byId));

export function setUpHistory() {
  byId("plots").replaceChildren(...CHARTS.map(({ plot }) => plot.figure));
  byId("interval").textContent = trimmed(duration(report.timeline.intervalNs));
  const options = () => report.timeline.times.map((_, edge) => new Option(edgeText(edge), String(edge)));
  sinceBox.replaceChildren(...options().slice(0, -1));
  untilBox.replaceChildren(...options().slice(1));
  sinceBox.addEventListener("change", () => {
    const [from, until] = [Number(sinceBox.value), readAddress().chosen.period[1]];
    choose({ period: [from, until > from ? until : INTERVALS] });
  });
  untilBox.addEventListener("change", () => {
    const [from, until] = [readAddress().chosen.period[0], Number(untilBox.value)];
    choose({ period: [from < until ? from : 0, until] });
  });
  byId("zoom-out").addEventListener("click", () => zoom(4, null));
}

/** @param {import("./selection.js").Chosen} chosen */
export function showHistory({ class: index, labels, period }) {
  byId("plotted").textContent = classLabel(index);
  [sinceBox.value, untilBox.value] = period.map(String);
  const [from, until] = viewOf(period);
  const best = ask({ labels, period, class: index, by: "time" });
  for (const { plot, chartOf } of CHARTS) {
    const lacks = chartOf === heatChart && !best?.cube.hasHistograms;
    const answer = lacks ? ask({ labels, period, class: index, by: "time", needsHistograms: true }) : best;
    if (!answer) {
      plot.show("The page had no room for this.", period, "");
      continue;
    }
    const { cube, rows, caveat } = answer;
    const stretches = cube.edges.slice(1).map((_, at) => rows.get(at) ?? new Figures());
    const visible = [...stretches.keys()].filter((at) => cube.edges[at + 1] > from && cube.edges[at] < until);
    const isIdle = visible.every((at) => stretches[at].count === 0);
    plot.show(isIdle ? NONE_STOPPED : chartOf({ cube, stretches, visible }), period, caveat);
  }
}

/**
 * A step for each stretch that has a value.
 * @param {Course} course
 * @param {Series[]} series
 * @param {(value: Measured) => string} format
 * @param {(values: number[]) => import("./scales.js").Scale} scaleOf
 * @returns {Chart}
 */
function lineChart({ cube: { edges }, stretches, visible }, series, format, scaleOf) {
  const values = series.map(([, , value]) => visible.map((at) => value(stretches[at], at)));
  const scale = scaleOf(values.flat().filter((value) => value !== null));
  /** @param {Measured[]} line */
  const outline = (line) => {
    const steps = line.map((value, at) => {
      if (value === null) return "";
      const move = (line[at - 1] ?? null) === null ? "M" : "L";
      const [left, right] = [edges[visible[at]], edges[visible[at] + 1]];
      // Many steps would make a comb, so they shrink to points.
      const inset = line.length > 40 && move === "L" ? (right - left) / 2 : 0;
      return `${move}${left + inset} ${(1 - scale.height(value)).toFixed(4)}H${right - inset}`;
    });
    return steps.join("");
  };
  return {
    edges,
    scale,
    marks: series.map(([className], at) => [`line ${className}`, outline(values[at])]),
    legend: (at) =>
      series.map(([className, name, value]) => [`key ${className}`, at === null ? name : `${name} ${format(value(stretches[at], at))}`]),
  };
}

/** @param {Course} course */
function percentileChart(course) {
  /** Each line is narrower than the one below, so that all show where they coincide. @type {Series[]} */
  const series = course.cube.hasHistograms
    ? [
        ["wide", "p99", (it) => it.percentileNs(990)],
        ["dashed", "p90", (it) => it.percentileNs(900)],
        ["thin", "p50", (it) => it.percentileNs(500)],
      ]
    : [
        ["wide", "max", (it) => (it.count > 0 ? it.maxNs : null)],
        ["thin", "mean", (it) => it.meanNs],
      ];
  return lineChart(course, series, duration, durationScale);
}

/**
 * @param {Course} course
 * @param {(figures: Figures) => number} amount
 * @returns {Series[2]}
 */
function perSecond({ cube: { edges } }, amount) {
  // A sliver of an interval at either end would give a rate that dwarfs the real ones.
  const least = edges.length > 9 ? report.timeline.intervalNs / 4e9 : 0;
  return (figures, at) => {
    const seconds = secondsIn([edges[at], edges[at + 1]]);
    return seconds !== null && seconds >= least ? amount(figures) / seconds : null;
  };
}

/** @param {Course} course */
function rateChart(course) {
  /** @type {Series[]} */
  const series = [["all", "all", perSecond(course, (it) => it.count)]];
  if (course.stretches.some((it) => it.failed + it.aborted > 0)) {
    series.push(["failed", "failed or aborted", perSecond(course, (it) => it.failed + it.aborted)]);
  }
  return lineChart(course, series, rate, (values) => linearScale(values, rate));
}

/** @param {Course} course */
function throughputChart(course) {
  /** @type {[string, (figures: Figures) => Measured][]} */
  const amounts = report.quantities.flatMap(({ name, unit }, at) => (unit === "bytes" ? [[name, (it) => it.quantities[at] ?? null]] : []));
  const has = (/** @type {(typeof amounts)[number]} */ [, amount]) => course.stretches.some((it) => amount(it) !== null);
  if (!amounts.some(has)) amounts.push([course.cube.hasPaths ? "bytes of its children" : "bytes", (it) => it.bytes]);
  const recorded = amounts.filter(has).slice(0, 3);
  if (recorded.length === 0) return course.cube.hasPaths ? "This selection records no bytes." : "The page has no bytes for this selection.";
  const styles = recorded.length > 1 ? ["wide", "dashed", "thin"] : ["all"];
  /** @type {Series[]} */
  const series = recorded.map(([name, amount], at) => [styles[at], name, perSecond(course, (it) => amount(it) ?? 0)]);
  return lineChart(course, series, byteRate, (values) => linearScale(values, byteRate));
}

/**
 * Colour follows the logarithm of the count, so that one slow transaction shows beside a million.
 * @param {Course} course
 * @returns {Chart}
 */
function heatChart({ cube: { edges }, stretches, visible }) {
  const busy = visible.filter((at) => stretches[at].count > 0);
  const scale = durationScale(busy.flatMap((at) => [stretches[at].minNs, stretches[at].maxNs]));
  /** @param {number} at */
  const columnOf = (at) => {
    const counts = Array(HEAT_ROWS).fill(0);
    for (const [ns, number] of stretches[at].spread) counts[Math.floor(scale.height(ns) * HEAT_ROWS)] += number;
    return counts;
  };
  const columns = busy.map(columnOf);
  const most = Math.max(2, ...columns.map((counts) => Math.max(...counts)));
  const outlines = Array(SHADES).fill("");
  busy.forEach((at, column) => {
    columns[column].forEach((number, row) => {
      if (number === 0) return;
      const shade = Math.round(((SHADES - 1) * Math.log(number)) / Math.log(most));
      const [bottom, top] = [row, row + 1].map((edge) => (1 - edge / HEAT_ROWS).toFixed(4));
      outlines[shade] += `M${edges[at]} ${top}H${edges[at + 1]}V${bottom}H${edges[at]}z`;
    });
  });
  return {
    edges,
    scale,
    marks: outlines.map((outline, shade) => [`heat shade-${shade}`, outline]),
    legend(at) {
      if (at === null) return [["ramp", `1 to ${count(most)}`]];
      const [{ count: all, maxNs }, { row }] = [stretches[at], cursor];
      if (row === null) return [["", all > 0 ? `${count(all)}, the longest ${duration(maxNs)}` : "none"]];
      const [low, high] = [row, row + 1].map((edge) => duration(scale.at(edge / HEAT_ROWS)));
      return [["", `${count(columnOf(at)[row])} of ${count(all)} took ${low} to ${high}`]];
    },
  };
}
