// The flame graph, roots on top. Choosing a frame zooms to it.

import { classLabel } from "./data.js";
import { byId, element, nothing, placed, tinted } from "./dom.js";
import { framesOf } from "./frames.js";
import { narrowedClass } from "./selection.js";
import { count, duration, percent } from "./units.js";

/** @typedef {import("./frames.js").Frame} Frame */

/** Narrower frames appear once an ancestor is zoomed to. */
const NARROWEST = 0.002;

/** A long name gives way in its middle, since its end often tells it from its siblings. */
const [LONG_NAME, NAME_END] = [24, 10];

/** The names down to the frame that is zoomed to, which stays so when the selection changes. @type {string[]} */
let zoomedNames = [];

/** @param {import("./selection.js").Chosen} chosen */
export function showFlame(chosen) {
  const { top, caveat } = framesOf(chosen);
  byId("flame-of").textContent = classLabel(narrowedClass(chosen));
  byId("flame-caveat").textContent = caveat;
  byId("frame").textContent = "";
  if (top.widthNs === 0) byId("flame").replaceChildren(nothing("No time was measured."));
  else zoomTo(zoomedNames.reduce((frame, name) => frame.children.find((it) => it.name === name) ?? frame, top));
}

/** @param {Frame} focus */
function zoomTo(focus) {
  /** @type {HTMLElement[]} */
  const levels = [];
  /** @type {Map<Frame | null | undefined, HTMLElement>} */
  const boxes = new Map();
  /** @type {(frame: Frame, depth: number, left: number, width: number) => HTMLElement} */
  const draw = (frame, depth, left, width) => {
    const box = frameBox(frame);
    box.addEventListener("click", () => zoomTo(frame).focus({ preventScroll: true }));
    box.addEventListener("keydown", (event) => {
      const below = frame.children.map((child) => boxes.get(child)).find(Boolean);
      const beside = { ArrowLeft: box.previousElementSibling, ArrowRight: box.nextElementSibling };
      const next = { ...beside, ArrowUp: boxes.get(frame.above), ArrowDown: below }[event.key];
      if (!(next instanceof HTMLElement) || event.altKey) return;
      event.preventDefault();
      // The graph is one stop for the Tab key.
      [box.tabIndex, next.tabIndex] = [-1, 0];
      next.focus();
    });
    boxes.set(frame, box);
    levels[depth] ??= element("div", "level");
    return levels[depth].appendChild(placed(box, left, width));
  };
  /** @type {(frame: Frame, depth: number, left: number) => HTMLElement} */
  const drawTree = (frame, depth, left) => {
    const box = draw(frame, depth, left, frame.widthNs / focus.widthNs);
    for (const child of frame.children.filter((it) => it.widthNs / focus.widthNs >= NARROWEST)) {
      drawTree(child, depth + 1, left);
      left += child.widthNs / focus.widthNs;
    }
    return box;
  };

  const ancestors = [];
  for (let above = focus.above; above; above = above.above) ancestors.unshift(above);
  ancestors.forEach((ancestor, depth) => draw(ancestor, depth, 0, 1).classList.add("ancestor"));
  zoomedNames = [...ancestors, focus].slice(1).map((frame) => frame.name);
  const focused = drawTree(focus, ancestors.length, 0);
  focused.tabIndex = 0;
  byId("flame").replaceChildren(...levels);
  byId("frame").textContent = describeFrame(focus);
  return focused;
}

/** @param {Frame} frame */
function frameBox(frame) {
  const letters = [...frame.name];
  const end = letters.length > LONG_NAME ? letters.splice(-NAME_END).join("") : "";
  const time = element("small", "", duration(frame.figures?.totalNs ?? frame.widthNs));
  const name = element("span", "frame-name", element("span", "", letters.join("")), end);
  const box = element("button", `frame ${frame.kind}`, name, time);
  box.tabIndex = -1;
  box.title = describeFrame(frame);
  for (const event of ["pointerenter", "focus"]) box.addEventListener(event, () => (byId("frame").textContent = box.title));
  return frame.kind === "path" ? tinted(box, frame.name) : box;
}

/** @param {Frame} frame */
function describeFrame({ name, above, figures, widthNs }) {
  if (!above) return `${name}: ${duration(widthNs)}`;
  const share = `${percent(widthNs / above.widthNs)} of ${above.name}`;
  if (!figures) return `${name}: ${duration(widthNs)}, ${share}`;
  const beyond = widthNs > figures.totalNs * 1.01 ? `; ${duration(widthNs)} with the work below it` : "";
  return `${name}: total ${duration(figures.totalNs)}, self ${duration(figures.selfNs)}, count ${count(figures.count)}${beyond}; ${share}`;
}
