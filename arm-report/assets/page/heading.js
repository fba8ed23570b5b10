// The title, the filters that the page was made with, and the notes.

import { report } from "./data.js";
import { byId, element } from "./dom.js";
import { quoted } from "./units.js";

export function showHeading() {
  const { heading, flags, notes } = report;
  document.title = `${heading.title} · arm-report`;
  byId("title").textContent = heading.title;
  byId("period").textContent = heading.period;
  const typed = flags.map(([flag, value]) => `${flag} ${quoted(value)}`).join(" ");
  byId("flags").replaceChildren("Made with ", element("code", "", typed));
  byId("flags").hidden = flags.length === 0;
  const tiles = heading.facts.map(({ label, value, bad }) =>
    element("div", "", element("dt", "", label), element("dd", bad ? "bad" : "", value)),
  );
  byId("facts").replaceChildren(...tiles);
  // What makes every figure doubtful comes before them, and other notes after.
  const box = byId(heading.incomplete ? "losses" : "notes");
  box.hidden = notes.length === 0;
  box.replaceChildren(
    element("h2", "", heading.incomplete ? "These figures are incomplete" : "Notes"),
    element("ul", "", ...notes.map((note) => element("li", "", note))),
  );
}
