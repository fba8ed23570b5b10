// Why a class's slow transactions are slower than its usual ones.

import { classLabel, report } from "./data.js";
import { byId, element, placed } from "./dom.js";
import { isWholeLog } from "./selection.js";

/**
 * A class that is never a root is explained by the root that it runs in.
 * @param {number | null} index
 */
function studyOf(index) {
  if (index === null) return report.why.at(0);
  let path = report.paths.find((it) => it.class === index);
  while (path && path.parent !== null) path = report.paths[path.parent];
  return report.why.find((it) => it.class === index) ?? report.why.find((it) => it.class === path?.class);
}

/** @param {import("./selection.js").Chosen} chosen */
export function showWhy({ class: index, labels, period }) {
  const why = studyOf(index);
  byId("why-of").textContent = classLabel(why?.class ?? index);
  if (!why) {
    byId("why").replaceChildren(element("p", "hint", "This class is not studied here. A page made with --transaction studies it alone."));
    return;
  }
  const inside = index === null || index === why.class ? "" : `${classLabel(index)} runs inside it; a page made with --transaction studies that alone. `;
  const isNarrowed = labels.length > 0 || !isWholeLog(period);
  const bars = why.causes.map(({ cause, detail, share, standsOut }) =>
    element(
      "li",
      standsOut ? "" : "minor",
      element("span", "", element("span", "cause", cause), " ", element("span", "detail", detail)),
      element("strong", "", `${Math.round(share * 100)}%`),
      element("span", "track", placed(element("span", "bar"), 0, Math.min(Math.max(share, 0), 1))),
    ),
  );
  const remarks = [
    ...why.patterns.map((pattern) => element("li", "", pattern)),
    ...why.caveats.map((caveat) => element("li", "minor", caveat)),
  ];
  const [verdict, ...more] = why.verdict;
  byId("why").replaceChildren(
    element("p", "hint", `${inside}These times include queue wait, so the median may exceed the table's p50.`),
    element("p", "caveat", isNarrowed ? "This cannot follow labels or a period, and judges the whole class." : ""),
    element("p", "verdict", verdict),
    element("p", "hint", more.join(" ")),
    element("div", "reasons", element("ol", "causes", ...bars), element("ul", "remarks", ...remarks)),
  );
}
