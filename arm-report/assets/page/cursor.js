// The cursor that the plots share, and the choice of a period with a mouse, a finger or keys.

import { INTERVALS, WHOLE_LOG } from "./data.js";
import { byId } from "./dom.js";
import { choose, readAddress } from "./selection.js";

/** @typedef {import("./report").Period} Period */

/** A shorter drag is a click. */
const DRAG_PIXELS = 8;

export const HEAT_ROWS = 28;

export const cursor = {
  /** The interval that it is on. @type {number | null} */
  at: null,
  /** Where the period that is being marked began. @type {number | null} */
  anchor: null,
  /** The heat map's row. @type {number | null} */
  row: null,
};

/**
 * What the plots show: the period, and enough around it to compare with.
 * @param {Period} period
 * @returns {Period}
 */
export function viewOf([from, until]) {
  const margin = Math.ceil(Math.max((until - from) / 4, (16 - (until - from)) / 2));
  return [Math.max(from - margin, 0), Math.min(until + margin, INTERVALS)];
}

/** @returns {Period | null} */
export function marked() {
  const { at, anchor } = cursor;
  return at === null || anchor === null ? null : [Math.min(at, anchor), Math.max(at, anchor) + 1];
}

/**
 * Makes the period `factor` times as long, around the interval `centre` or its own middle.
 * @param {number} factor
 * @param {number | null} centre
 */
export function zoom(factor, centre) {
  const [from, until] = readAddress().chosen.period;
  const length = Math.min(Math.ceil((until - from) * factor), INTERVALS);
  const first = Math.min(Math.max(Math.ceil((centre ?? (from + until - 1) / 2) - length / 2), 0), INTERVALS - length);
  choose({ period: [first, first + length] });
}

/**
 * @param {HTMLElement} area
 * @param {boolean} isHeat
 * @param {() => void} redraw Shows the cursor where it now is.
 */
export function followInput(area, isHeat, redraw) {
  const view = () => viewOf(readAddress().chosen.period);
  /** @param {number} interval */
  const moveTo = (interval) => {
    const [from, until] = view();
    cursor.at = Math.min(Math.max(interval, from), until - 1);
    return cursor.at;
  };
  /** @param {PointerEvent} event */
  const point = (event) => {
    const [box, [from, until]] = [area.getBoundingClientRect(), view()];
    const row = Math.floor(((box.bottom - event.clientY) / box.height) * HEAT_ROWS);
    cursor.row = isHeat && row >= 0 && row < HEAT_ROWS ? row : null;
    return moveTo(Math.floor(from + ((event.clientX - box.left) / box.width) * (until - from)));
  };
  /** @param {number} at */
  const commit = (at) => {
    const period = marked();
    cursor.anchor = null;
    choose({ period: period ?? [at, at + 1] });
    if (isHeat && !period) byId("slowest").firstElementChild?.scrollIntoView({ block: "nearest" });
  };

  /** @type {{x: number, at: number} | null} */
  let pressed = null;
  area.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    area.setPointerCapture(event.pointerId);
    pressed = { x: event.clientX, at: point(event) };
    cursor.anchor = null;
    redraw();
  });
  area.addEventListener("pointermove", (event) => {
    point(event);
    if (pressed && Math.abs(event.clientX - pressed.x) > DRAG_PIXELS) cursor.anchor = pressed.at;
    redraw();
  });
  area.addEventListener("pointerup", (event) => {
    if (pressed && (isHeat || marked())) commit(point(event));
    pressed = null;
  });
  area.addEventListener("pointercancel", () => {
    pressed = cursor.anchor = null;
    redraw();
  });
  area.addEventListener("pointerleave", (event) => {
    // A finger leaves when it lifts, and the values are to stay.
    if (event.pointerType !== "mouse") return;
    cursor.at = cursor.anchor = null;
    redraw();
  });
  // A tap may scroll the page, and the click that follows it would hit something else.
  area.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
  if (!isHeat) area.addEventListener("dblclick", () => choose({ period: WHOLE_LOG }));

  area.addEventListener("focus", () => {
    moveTo(cursor.at ?? readAddress().chosen.period[0]);
    redraw();
  });
  area.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.altKey || event.metaKey) return;
    const at = moveTo(cursor.at ?? 0);
    const step = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -INTERVALS, End: INTERVALS }[event.key];
    const rise = isHeat ? { ArrowUp: 1, ArrowDown: -1 }[event.key] : undefined;
    if (step) {
      cursor.anchor = event.shiftKey ? (cursor.anchor ?? at) : null;
      moveTo(at + step);
    } else if (rise) cursor.row = ((cursor.row ?? (rise > 0 ? -1 : 0)) + rise + HEAT_ROWS) % HEAT_ROWS;
    else if (event.key === "Enter" || event.key === " ") commit(at);
    else if (event.key === "+" || event.key === "=") zoom(0.5, at);
    else if (event.key === "-") zoom(2, at);
    else if (event.key === "Escape") {
      cursor.anchor = null;
      choose({ period: WHOLE_LOG });
    } else return;
    event.preventDefault();
    redraw();
  });
}
