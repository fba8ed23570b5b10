// What is wrong, worst first. Choosing a finding selects its class, its period and its victims.

import { HAS_APPLICATIONS, classLabel, report } from "./data.js";
import { button, byId, element } from "./dom.js";
import { addressOf, choose } from "./selection.js";

const FIRST_FINDINGS = 5;
let showsAllFindings = false;

/** @param {import("./selection.js").Chosen} chosen */
export function showFindings(chosen) {
  const { findings, diagnosis } = report;
  const current = findings.findIndex((it) => addressOf({ ...chosen, ...it.choice, isOpening: false }) === addressOf(chosen));
  const banner = byId("chosen-finding");
  banner.hidden = current < 0;
  banner.replaceChildren(element("strong", "", `Finding ${current + 1}. `), findings[current]?.sentence ?? "");

  const remarks = diagnosis.remarks.map((remark) => element("p", "hint", remark));
  if (findings.length === 0) {
    const title = diagnosis.canTell ? element("h2", "well", "All is well") : element("h2", "", "No findings");
    const opening = element("p", "hint", `The page opens on ${classLabel(0)}, the class with the largest total duration.`);
    byId("findings").replaceChildren(title, element("p", "verdict", diagnosis.allClear), ...remarks, opening);
    return;
  }
  const shown = showsAllFindings ? findings : findings.slice(0, FIRST_FINDINGS);
  const showAll = () => {
    showsAllFindings = true;
    showFindings(chosen);
    byId(`finding-${FIRST_FINDINGS}`).focus();
  };
  byId("findings").replaceChildren(
    element("h2", "", "What is wrong"),
    element("p", "hint", "Worst first. These times include queue wait, which the tables and plots leave out."),
    element("ol", "findings", ...shown.map((finding, at) => findingItem(finding, at, at === current))),
    ...(shown.length < findings.length ? [button("link more", "all-findings", showAll, `Show all ${findings.length} findings`)] : []),
    ...remarks,
  );
}

/** @param {import("./report").Choice} choice */
function explore(choice) {
  choose(choice);
  byId("when-title").focus({ preventScroll: true });
  byId("when").scrollIntoView();
}

/**
 * @param {import("./report").Finding} finding
 * @param {number} at
 * @param {boolean} isCurrent
 */
function findingItem({ sentence, advice, command, cost, when, victims, choice, rival, rivalChoice }, at, isCurrent) {
  const title = button("sentence", `finding-${at}`, () => explore(choice), sentence);
  title.ariaCurrent = String(isCurrent);
  /** @type {[string, Node | string][]} */
  const details = [
    ["Advice", element("span", "", ...advice.split("`").map((part, at) => (at % 2 ? element("code", "", part) : part)))],
    ["Cost", `${cost}, in the ${when}`],
    ["Victims", victims || "Anybody; they have no label in common."],
  ];
  if (HAS_APPLICATIONS && choice.class !== null) details.push(["Class", classLabel(choice.class)]);
  if (rival) details.push(["Busy then", rivalChoice ? button("link", `rival-${at}`, () => explore(rivalChoice), rival) : rival]);
  details.push(["Evidence", element("code", "", command)]);
  const list = details.flatMap(([term, text]) => [element("dt", "", term), element("dd", "", text)]);
  return element("li", isCurrent ? "current" : "", title, element("dl", "", ...list));
}
