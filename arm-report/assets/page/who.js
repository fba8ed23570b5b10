// A table for each key, with the figures of `busiest`.

import { classLabel, report } from "./data.js";
import { byId, element, nothing } from "./dom.js";
import { ask } from "./question.js";
import { choose, isWholeLog, narrowedClass, scopeText, withLabel } from "./selection.js";
import { sortableTable } from "./table.js";
import { bytes, count, duration, percent } from "./units.js";

/** @param {import("./selection.js").Chosen} chosen */
export function showWho(chosen) {
  const index = narrowedClass(chosen);
  byId("who-of").textContent = classLabel(index);
  byId("who-scope").textContent = scopeText(chosen) + (chosen.labels.length > 0 ? " Each table keeps all values of its own key." : "");
  const toggle = byId("who-class");
  const other = index === null ? (chosen.class ?? 0) : null;
  toggle.textContent = other === null ? "Show all roots" : `Show only ${classLabel(other)}`;
  toggle.onclick = () => choose({ class: other });

  const tables = report.keys.flatMap((key, at) => keyTable(at, chosen).map((box) => ({ key, box })));
  const hasMain = tables.some(({ key }) => key.isMain);
  const further = tables.filter(({ key }) => hasMain && !key.isMain);
  const main = tables.filter((it) => !further.includes(it)).map(({ box }) => box);
  byId("who").replaceChildren(...(main.length > 0 ? main : [nothing("These transactions have no labels.")]));
  byId("more-keys").hidden = further.length === 0;
  byId("more-keys-title").textContent = `By ${further.map(({ key }) => key.name).join(", ")}`;
  byId("who-else").replaceChildren(...further.map(({ box }) => box));
}

/**
 * None where nothing that is selected has the key.
 * @param {number} key
 * @param {import("./selection.js").Chosen} chosen
 */
function keyTable(key, chosen) {
  const { name, values, caveats, folded } = report.keys[key];
  const [index, labels] = [narrowedClass(chosen), withLabel(chosen.labels, key, null)];
  const answer = ask({ labels, period: chosen.period, class: index, outermost: true, by: key });
  if (!answer) return [];
  const rows = [...answer.rows]
    .filter(([, figures]) => figures.count > 0)
    .map(([id, figures]) => {
      const isChosen = chosen.labels.some((label) => label[0] === key && label[1] === id);
      return { id, name: values[id][0] || "-", figures, isChosen, isLast: values[id][3] };
    })
    .sort((a, b) => b.figures.count - a.figures.count || b.figures.totalNs - a.figures.totalNs);
  if (rows.every((row) => row.id === 0 && !row.isChosen)) return [];

  const all = rows.reduce((sum, row) => sum + row.figures.count, 0);
  const isEverything = index === null && labels.length === 0 && isWholeLog(chosen.period);
  /** @type {import("./table.js").Column[]} */
  const columns = [
    ["count", (row) => row.figures.count, count],
    ["of all", (row) => row.figures.count / all, percent],
    ["failed", (row) => row.figures.failed, count],
    ["total", (row) => row.figures.totalNs, duration],
    isEverything || answer.cube.hasHistograms
      ? ["p99", (row) => (isEverything ? values[row.id][2] : row.figures.percentileNs(990)), duration]
      : ["max", (row) => row.figures.maxNs, duration],
  ];
  if (rows.some((row) => row.figures.bytes !== null)) columns.push(["bytes", (row) => row.figures.bytes, bytes]);
  /** @param {import("./table.js").Row} row */
  const onChoice = (row) => choose({ labels: withLabel(chosen.labels, key, row.isChosen ? null : row.id) });
  const table = sortableTable({ id: `by.${name}`, heading: name, columns, rows, usualOrder: "-count", onChoice }, chosen.sorts);
  const notes = folded ? [...caveats, folded] : caveats;
  return [element("div", "", element("p", "caveat", answer.caveat), table, ...notes.map((note) => element("p", "hint", note)))];
}
