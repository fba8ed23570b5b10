// One plot. Its drawing stretches and its labels are placed in percent, so any width and paper suit it.

import { cursor, followInput, marked, viewOf } from "./cursor.js";
import { INTERVALS, periodText, report } from "./data.js";
import { byId, element, nothing, placed, shape } from "./dom.js";
import { timeTicks } from "./scales.js";

/** @typedef {import("./report").Period} Period */

/**
 * @typedef {object} Chart
 * @property {number[]} edges Of its stretches of time.
 * @property {import("./scales.js").Scale} scale
 * @property {[className: string, outline: string][]} marks Across in intervals, and down from 0 to 1.
 * @property {(stretch: number | null) => [className: string, text: string][]} legend With the values of that stretch.
 */

/** @type {Plot[]} */
const plots = [];

function showCursors() {
  for (const plot of plots) plot.showCursor();
}

export class Plot {
  #legend = element("span", "legend");
  #time = element("span", "time");
  #caveat = element("p", "caveat");
  #area = element("div", "area");
  #cursor = element("div", "cursor");
  #drawing = element("div", "drawing");
  #empty = nothing("");
  /** @type {Chart | null} */
  #chart = null;
  /** @type {Period} */
  #view = [0, 1];

  /**
   * @param {string} id
   * @param {string} title
   */
  constructor(id, title) {
    const caption = element("figcaption", "", element("strong", "", title), this.#time, this.#legend);
    this.figure = element("figure", "", caption, this.#area, this.#empty, this.#caveat);
    this.figure.id = id;
    Object.assign(this.#area, { id: `${id}-area`, tabIndex: 0, role: "slider", ariaLabel: title });
    Object.assign(this.#area, { ariaValueMin: "0", ariaValueMax: String(INTERVALS - 1) });
    this.#area.setAttribute("aria-describedby", byId("plot-keys").id);
    this.#area.append(this.#drawing, this.#cursor);
    followInput(this.#area, id === "heat", showCursors);
    plots.push(this);
  }

  /**
   * @param {Chart | string} chart Or why there is none.
   * @param {Period} period
   * @param {string} caveat
   */
  show(chart, period, caveat) {
    this.#chart = typeof chart === "string" ? null : chart;
    this.#view = viewOf(period);
    this.#caveat.textContent = caveat;
    this.#area.hidden = !this.#chart;
    this.#empty.hidden = Boolean(this.#chart);
    if (typeof chart === "string") this.#empty.textContent = chart;
    else this.#draw(chart, period);
    this.showCursor();
  }

  /**
   * @param {HTMLElement} box
   * @param {Period} period
   */
  #over(box, period) {
    const [from, until] = this.#view;
    const [left, right] = period.map((edge) => Math.min(Math.max((edge - from) / (until - from), 0), 1));
    return placed(box, left, right - left);
  }

  /**
   * @param {Chart} chart
   * @param {Period} period
   */
  #draw({ scale, marks }, period) {
    const [from, until] = this.#view;
    const svg = shape("svg", { viewBox: `${from} 0 ${until - from} 1`, preserveAspectRatio: "none" });
    svg.append(...marks.map(([className, d]) => shape("path", { class: className, d })));
    const levels = scale.ticks.map(([value, text]) => {
      const level = element("div", "y", element("span", "", text));
      level.style.bottom = `${scale.height(value) * 100}%`;
      return level;
    });
    const times = timeTicks(this.#view).map((at) => this.#over(element("div", "x", element("span", "", report.timeline.ticks[at])), [at, at]));
    const outside = [this.#over(element("div", "outside before"), [from, period[0]]), this.#over(element("div", "outside after"), [period[1], until])];
    this.#drawing.replaceChildren(...levels, ...times, svg, ...outside.filter((it) => it.style.width !== "0%"));
  }

  showCursor() {
    const [chart, [from, until]] = [this.#chart, this.#view];
    const at = cursor.at !== null && cursor.at >= from && cursor.at < until ? cursor.at : null;
    const stretch = chart && at !== null ? chart.edges.findLastIndex((edge) => edge <= at) : null;
    const legend = chart?.legend(stretch) ?? [];
    this.#legend.replaceChildren(...legend.map(([className, text]) => element("span", className, text)));
    /** @type {Period | null} */
    const under = chart && stretch !== null ? [chart.edges[stretch], chart.edges[stretch + 1]] : null;
    this.#time.textContent = under ? periodText(under) : "";
    this.#cursor.hidden = !under;
    if (under) this.#over(this.#cursor, marked() ?? under);
    this.#area.ariaValueNow = String(at ?? from);
    this.#area.ariaValueText = [this.#time.textContent, ...legend.map((it) => it[1])].join(", ");
  }
}
