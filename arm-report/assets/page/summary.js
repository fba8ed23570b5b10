// The table of classes, with the figures of `summary`.

import { classLabel, report, secondsIn, wentWrong } from "./data.js";
import { byId, element, nothing } from "./dom.js";
import { ask } from "./question.js";
import { choose, scopeText } from "./selection.js";
import { sortableTable } from "./table.js";
import { byteRate, bytes, count, duration, rate } from "./units.js";

/** @typedef {import("./table.js").Column} Column */

/** @param {import("./selection.js").Chosen} chosen */
export function showSummary(chosen) {
  byId("summary-scope").textContent = scopeText(chosen);
  const answer = ask({ labels: chosen.labels, period: chosen.period, by: "class" });
  const rows = [...(answer?.rows ?? [])]
    .filter(([, figures]) => figures.count + figures.unfinished > 0)
    .sort((a, b) => a[0] - b[0])
    .map(([id, figures]) => ({ id, name: classLabel(id), figures, isChosen: id === chosen.class }));
  if (!answer || rows.length === 0) {
    byId("summary").replaceChildren(nothing("Nothing is selected."));
    return;
  }
  const columns = summaryColumns(secondsIn(answer.period)).filter(([heading, value]) =>
    rows.some((row) => (wentWrong(heading) ? value(row) : value(row) !== null)),
  );
  const lacking = answer.cube.hasHistograms ? "" : "The page had no room for this selection's percentiles.";
  /** @param {import("./table.js").Row} row */
  const onChoice = (row) => choose({ class: row.id });
  byId("summary").replaceChildren(
    element("p", "caveat", `${answer.caveat} ${lacking}`.trim()),
    sortableTable({ id: "classes", heading: "transaction", columns, rows, usualOrder: "-total", onChoice }, chosen.sorts),
  );
}

/**
 * @param {number | null} seconds
 * @returns {Column[]}
 */
function summaryColumns(seconds) {
  /** @type {(heading: string, ns: (figures: import("./figures.js").Figures) => number | null) => Column} */
  const time = (heading, ns) => [heading, ({ figures }) => (figures.count > 0 ? ns(figures) : null), duration];
  /** @param {number | undefined} amount */
  const each = (amount) => (amount === undefined || seconds === null ? null : amount / seconds);
  const bytesAt = report.quantities.findIndex((quantity) => quantity.name === "bytes");
  /** @type {Column[]} */
  const columns = [
    ["count", (row) => row.figures.count, count],
    ["failed", (row) => row.figures.failed, count],
    ["aborted", (row) => row.figures.aborted, count],
    ["unfinished", (row) => row.figures.unfinished, count],
    time("total", (it) => it.totalNs),
    time("self", (it) => it.selfNs),
    time("min", (it) => it.minNs),
    time("mean", (it) => it.meanNs),
    ...[500, 900, 950, 990, 999].map((perMille) => time(`p${perMille / 10}`, (it) => it.percentileNs(perMille))),
    time("max", (it) => it.maxNs),
    ["per s", (row) => each(row.figures.count), rate],
    ["throughput", (row) => each(row.figures.quantities[bytesAt]), byteRate],
  ];
  report.quantities.forEach(({ name, unit }, at) => {
    const heading = name.replace(/_ns$/, "");
    const isTaken = heading === "transaction" || columns.some((column) => column[0] === heading);
    columns.push([isTaken ? `${name}.sum` : heading, (row) => row.figures.quantities[at] ?? null, { ns: duration, bytes, count }[unit]]);
  });
  return columns;
}
