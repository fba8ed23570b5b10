// Keeps every part of the page on the selection that the address holds.

import { setUpBar, showBar } from "./bar.js";
import { report } from "./data.js";
import { byId } from "./dom.js";
import { showFindings } from "./findings.js";
import { showFlame } from "./flame.js";
import { showHeading } from "./heading.js";
import { setUpHistory, showHistory } from "./history.js";
import { addressOf, readAddress } from "./selection.js";
import { showSummary } from "./summary.js";
import { showWaterfalls } from "./waterfalls.js";
import { showWho } from "./who.js";
import { showWhy } from "./why.js";

const IS_EMPTY = report.classes.length === 0;

/** What the parts last showed, so that a sort or a theme closes no waterfall. */
const drawn = { hash: /** @type {string | null} */ (null), selection: "" };

function follow() {
  const { chosen, unknown } = readAddress();
  const focused = document.activeElement;
  drawn.hash = location.hash;
  showBar(chosen);
  byId("unknown").textContent = unknown.length > 0 ? `The address asks for what this page does not have: ${unknown.join(", ")}.` : "";
  if (IS_EMPTY) return;
  const selection = addressOf({ ...chosen, sorts: new Map(), theme: null });
  const top = focused?.closest("main") ? focused.getBoundingClientRect().top : null;
  const scrolled = [...document.querySelectorAll(".scrolls")].map((box) => box.scrollLeft);
  if (selection !== drawn.selection) {
    for (const show of [showFindings, showHistory, showWaterfalls, showWhy, showFlame]) show(chosen);
  }
  drawn.selection = selection;
  showWho(chosen);
  showSummary(chosen);
  document.querySelectorAll(".scrolls").forEach((box, at) => (box.scrollLeft = scrolled[at] ?? 0));

  // What was just used keeps the focus and its place, though the parts above it change their height.
  const again = focused?.id ? document.getElementById(focused.id) : null;
  again?.focus({ preventScroll: true });
  if (again && top !== null && top >= 0 && top < innerHeight) scrollBy(0, again.getBoundingClientRect().top - top);
}

showHeading();
setUpBar(follow);
byId("views").hidden = IS_EMPTY;
byId("empty").hidden = !IS_EMPTY;
byId("empty").textContent = report.heading.ifEmpty;
if (!IS_EMPTY) setUpHistory();
addEventListener("hashchange", () => location.hash === drawn.hash || follow());
follow();
