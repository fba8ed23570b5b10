// The bar at the top, which shows the selection and the theme, and changes them.

import { WHOLE_LOG, classLabel, labelText, periodText, report } from "./data.js";
import { button, byId, element } from "./dom.js";
import { choose, isWholeLog, withLabel } from "./selection.js";

const classBox = /** @type {HTMLSelectElement} */ (byId("class"));
const systemDark = matchMedia("(prefers-color-scheme: dark)");

/** @param {() => void} redraw */
export function setUpBar(redraw) {
  const classes = [...report.classes.keys()].filter((at) => report.classes[at].isSelected);
  classBox.replaceChildren(new Option("All roots", ""), ...classes.map((at) => new Option(classLabel(at), String(at))));
  classBox.addEventListener("change", () => choose({ class: classBox.value ? Number(classBox.value) : null }));
  byId("chooser").hidden = classes.length === 0;
  const toggle = byId("theme");
  toggle.addEventListener("click", () => choose({ theme: toggle.ariaChecked === "true" ? "light" : "dark" }));
  systemDark.addEventListener("change", redraw);
  // The bar grows with the selection, and what has the focus must stay clear of it.
  new ResizeObserver(clearTheBar).observe(byId("bar"));
}

function clearTheBar() {
  document.documentElement.style.scrollPaddingTop = `${byId("bar").offsetHeight + 12}px`;
}

/** @param {import("./selection.js").Chosen} chosen */
export function showBar({ class: index, labels, period, theme }) {
  document.documentElement.dataset.theme = theme ?? "";
  byId("theme").ariaChecked = String(theme ? theme === "dark" : systemDark.matches);
  classBox.value = String(index ?? "");
  const chips = labels.map((label) => chip(`chip-${label[0]}`, labelText(label), { labels: withLabel(labels, label[0], null) }));
  if (!isWholeLog(period)) chips.push(chip("chip-period", periodText(period), { period: WHOLE_LOG }));
  if (chips.length > 1) chips.push(button("link", "clear", () => remove({ labels: [], period: WHOLE_LOG }), "Clear"));
  byId("chips").replaceChildren(...chips);
  clearTheBar();
}

/**
 * @param {string} id
 * @param {string} text
 * @param {Partial<import("./selection.js").Chosen>} without
 */
function chip(id, text, without) {
  const made = button("chip", id, () => remove(without), element("span", "", text));
  made.ariaLabel = `Remove ${text}`;
  return made;
}

/** @param {Partial<import("./selection.js").Chosen>} without */
function remove(without) {
  choose(without);
  (byId("chips").querySelector("button") ?? classBox).focus({ preventScroll: true });
}
