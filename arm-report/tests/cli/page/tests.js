// The page in a browser. Usage: node tests.js FOLDER ARM-REPORT

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import axe from "axe-core";
import { FOLDER, assertTable, click, onPage, open, page, pointIn, text, texts } from "./browser.js";

const PHONE = 390;
const state = () => Promise.all([text("#class :checked, #plotted"), texts(".chip"), texts("th[aria-sort]"), texts("td")]);
const fields = () => page.evaluate(() => Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
const period = async () => Object.entries(await fields()).flatMap(([key, at]) => (/since|until/.test(key) ? [`--${key}=${at}`] : []));
const isCut = (selector) => page.$$eval(selector, (all) => all.some((it) => it.scrollWidth > it.clientWidth + 1));
const press = async (...keys) => {
  for (const key of keys) await page.keyboard.press(key);
};

onPage("a finding selects its class, period and victims, and the figures are the command line's", "office", async () => {
  assert.match(await text("#finding-0"), /read transactions of user ann/);
  await assertTable("user", "office", "busiest", "--by=user");
  await assertTable("transaction", "office", "summary");
  // Each read was queued for 200 µs.
  const p50 = (await texts("#summary tbody tr:first-child td"))[(await texts("#summary th")).indexOf("p50")];
  const [, median] = /median of (\d+) µs/.exec(await text("#why"));
  assert.ok(Math.abs(median - parseFloat(p50) - 200) < 10, `${median} against ${p50}`);
  assert.match(await text("#findings .hint, #why .hint"), /include queue wait[^]*include queue wait/);
  assert.match(await text(":has(> #summary-scope)"), /without queue wait/);
  await click("#finding-0");
  const when = await period();
  assert.deepEqual([(await fields()).class, (await fields())["where.user"], when.length], ["read", "ann", 2]);
  await assertTable("user", "office", "busiest", "--by=user", "--transaction=read", "--where=share=data", ...when);
  await assertTable("transaction", "office", "summary", "--where=user=ann", ...when);
  assert.match(await text("#why .caveat"), /cannot follow/);
  assert.match(await text(".waterfall[open] .state"), /\[lock\].*a mutex in find.*thread compactor/);
  assert.match(await text(".frame"), /\[lock\] thread compactor[^]*find/);
  assert.deepEqual(await texts("#throughput .key"), ["bytes_in", "bytes_out"]);
  const widths = await page.$$eval("#percentiles .line", (all) => all.map((it) => parseFloat(getComputedStyle(it).strokeWidth)));
  assert.ok(widths[0] > widths[1] && widths[1] > widths[2], "a line can hide another");
});

onPage("a reload, Back and a link keep the selection, the sort and the theme", "office#where.user=ann", async () => {
  await page.mouse.move(...(await pointIn("#rate-area", 0.3)));
  await page.mouse.down();
  await page.mouse.move(...(await pointIn("#rate-area", 0.6)));
  await page.mouse.up();
  await click('[id="sort-by.user-4"]');
  await click("#theme");
  const [before, when] = [await state(), await period()];
  await page.select("#class", "1");
  assert.deepEqual([await period(), when.length], [when, 2]);
  assert.notDeepEqual(await state(), before);
  await page.evaluate(() => new Promise((done) => addEventListener("popstate", () => setTimeout(done, 50), history.back())));
  assert.deepEqual(await state(), before);
  await page.reload();
  assert.deepEqual(await state(), before);
  await open(`office${await page.evaluate(() => location.hash)}`);
  assert.deepEqual(await state(), before);
  assert.equal(await page.$eval("body", (it) => getComputedStyle(it).color), "rgb(229, 232, 239)");

  writeFileSync(`${FOLDER}/copy.html`, (await page.content()).replaceAll(/ style="[^"]*"/g, ""));
  await open(`copy${await page.evaluate(() => location.hash)}`);
  assert.deepEqual(await state(), before, "a saved copy differs");
});

onPage("keys alone read values and choose a period, and the focus stays in sight", "office", async () => {
  const focus = () => page.evaluate(() => document.activeElement.id);
  for (let left = 20; left > 0 && (await focus()) !== "rate-area"; left--) await press("Tab");
  await press("ArrowRight", "ArrowRight");
  assert.deepEqual(await texts("#rate .time, #rate .all.key"), ["09:00:01.000 to 09:00:01.500", "all 20.0"]);
  await page.keyboard.down("Shift");
  await press("PageDown");
  await page.keyboard.up("Shift");
  await press("Enter");
  assert.deepEqual([await texts(".chip"), await focus()], [["09:00:01.000 to 09:00:06.500"], "rate-area"]);
  await press("Escape");
  assert.deepEqual(await texts(".chip"), []);
  await page.focus("#row-classes-0");
  await page.keyboard.down("Shift");
  for (let left = 30; left > 0; left--) {
    await press("Tab");
    assert.ok(await page.$eval(":focus", (it) => it.closest("nav") || it.getBoundingClientRect().top >= 48), await focus());
  }
  await page.keyboard.up("Shift");
  await page.focus(".frame.top");
  await press("ArrowDown", "Enter");
  assert.deepEqual(await page.$$eval(".ancestor, .frame:focus", (all) => all.length), 2);
});

onPage("a finger reads values, finds an interval's slowest and drags a period", "office#roots=all", async () => {
  await page.touchscreen.tap(...(await pointIn("#rate-area", 0.1)));
  assert.equal(await text("#rate .all.key"), "all 20.0");
  await page.touchscreen.tap(...(await pointIn("#heat-area", 0.105)));
  assert.deepEqual(await texts(".chip"), ["09:00:06.000 to 09:00:06.500"]);
  assert.match(await text(".waterfall[open] summary"), /failed at 2026-12-25 09:00:06\.100/);
  assert.equal(await text(".waterfall[open] .wrong .mark"), "failed");
  assert.ok(!(await isCut(".span-name, .span-remarks")));
  const [x, y] = await pointIn("#rate-area", 0.1);
  await page.touchscreen.touchStart(x, y);
  for (const by of [40, 120]) await page.touchscreen.touchMove(x + by, y);
  await page.touchscreen.touchEnd();
  await assertTable("user", "office", "busiest", "--by=user", ...(await period()));
  assert.match(await text(".chip"), /^09:00:02\.\d+ to 09:00:0[5-7]/);
}, PHONE);

onPage("axe finds nothing serious, in light and in dark", "office", async () => {
  await click("#finding-0");
  await page.evaluate(`${axe.source}; 0`);
  for (const theme of ["light", "dark"]) {
    const check = async () => (await window.axe.run({ resultTypes: ["violations"] })).violations.map((it) => [it.impact, it.id, it.nodes[0].html]);
    assert.deepEqual((await page.evaluate(check)).filter((it) => /serious|critical/.test(it[0])), [], theme);
    await click("#theme");
  }
});

onPage("on A4 no plot overlaps another and no column falls off", "office#theme=dark", async () => {
  assert.ok((await page.pdf({ format: "A4" })).length > 10_000);
  const faults = await page.evaluate(() => {
    for (const { media } of document.styleSheets[0].cssRules) if (media) media.mediaText = media.mediaText === "print" ? "all" : "not all";
    const boxes = (selector) => [...document.querySelectorAll(selector)].map((it) => it.getBoundingClientRect());
    const [left, right] = boxes(".area svg");
    return [left.right > right.left, boxes("th, td, svg").some((it) => it.right > innerWidth), getComputedStyle(document.body).color];
  });
  assert.deepEqual(faults, [false, false, "rgb(26, 31, 43)"]);
}, 703);

onPage("a thinned log has the same figures, and says how it was filtered", "thinned", async () => {
  assert.equal(await text("#flags code"), "--since '2026-12-25 09:00' --where 'user!=eve'");
  await assertTable("user", "thinned", "busiest", "--by=user", "--where=user!=eve");
  await assertTable("transaction", "thinned", "summary", "--where=user!=eve");
  assert.match(await text("#slowest-scope"), /thinned/);
  await open("child#sort.by.user=-gone");
  await assertTable("user", "child", "busiest", "--by=user", "--transaction=disk");
});

onPage("a day of 2,000 users is exact, and says what it cannot follow", "day", async () => {
  assert.deepEqual(await texts("#findings h2, #plotted"), ["All is well", (await texts("#summary td.name"))[0]]);
  await assertTable("user", "day", "busiest", "--by=user", "-n10");
  await page.focus('[id="all-by.user"]');
  await press("Enter");
  assert.match(await page.evaluate(() => document.activeElement.id), /^row-by.user/);
  await open("day#class=c1&where.user=u7&since=2026-12-25T10:00:00Z&until=2026-12-25T10:10:00Z");
  assert.match(await text("#summary .caveat"), /cannot follow/);
});

onPage("names stay text and whole, also in the address", "odd#class=<img src=x>", async () => {
  assert.match(await text("#unknown"), /class=<img src=x>/);
  assert.match(await text("#findings h2"), /No findings/);
  assert.match(await text(".frame"), /job.*50\.0 ms/);
  const names = await texts("#summary td.name");
  assert.equal(new Set(names).size, names.length);
  assert.ok(!(await isCut("td.name button")));
  for (const [at, name] of names.entries()) {
    await page.select("#class", String(at));
    assert.equal(await text("#plotted"), name);
  }
  await open("odd");
  await click("#who td.name button");
  await page.reload();
  assert.equal(await text(".chip"), "user=</script><script>alert(1)</script>");
  assert.deepEqual([await page.$$eval("script, img", (all) => all.length), await text("#unknown")], [2, ""]);
}, PHONE);

onPage("an empty log says so", "empty", async () => {
  assert.equal(await text("#empty"), "No transactions were recorded.");
});
