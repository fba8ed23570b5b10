// Drives the pages that html.rs has written to a folder. Usage: node page.js FOLDER

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim(),
  args: ["--host-resolver-rules=MAP * ~NOTFOUND"],
});
after(() => browser.close());

/** Runs `steps` on a page, which must ask for nothing, log nothing and fit its window. */
function onPage(claim, name, steps, options = {}) {
  test(claim, async () => {
    const page = await browser.newPage(options);
    const url = pathToFileURL(`${process.argv[2]}/${name}.html`).href;
    const trouble = [];
    page.on("request", (request) => request.url() === url || trouble.push(request.url()));
    page.on("console", (message) => trouble.push(message.text()));
    page.on("pageerror", (error) => trouble.push(error.stack));
    page.on("dialog", (dialog) => trouble.push("a dialog") && dialog.dismiss());
    await page.goto(url);
    assert.deepEqual(trouble, []);
    await steps(page, (selector) => page.locator(selector).allTextContents());
    assert.doesNotMatch(await page.innerText("main"), /NaN|undefined|null|Infinity/);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    assert.deepEqual(trouble, []);
    await page.close();
  });
}

/** How many pixels of a plot are strongly coloured, as no axis or grid is. */
function inked(page, id) {
  return page.locator(`#${id} canvas`).evaluate((canvas) => {
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
    let pixels = 0;
    for (let at = 0; at < data.length; at += 4) {
      const colour = data.subarray(at, at + 3);
      if (data[at + 3] > 128 && Math.max(...colour) - Math.min(...colour) > 80) pixels++;
    }
    return pixels;
  });
}

async function assertDrawn(page, least) {
  for (const id of ["percentiles", "heat", "rate", "throughput"]) {
    assert.ok((await inked(page, id)) > least, `#${id} is blank`);
  }
}

onPage("losses and findings come first, and every plot draws", "busy", async (page, texts) => {
  assert.deepEqual((await texts("h2")).slice(0, 2), ["These figures are incomplete", "What makes read slow"]);
  assert.match((await texts(".cause"))[0], /lock/);
  assert.deepEqual(await texts(".waterfall[open] .span-name"), ["readbytes=4.10 kB", "lock", "disk"]);
  await assertDrawn(page, 100);
  await page.hover("#rate .u-over");
  assert.match(await page.innerText("#rate .tip"), /09:00:\d\d\.\d+ UTC\s+100 a second/);
  assert.match(await page.textContent("footer"), /Leon Sorokin/);
});

onPage("a heading sorts by value, with what was not measured last", "busy", async (page, texts) => {
  for (const [heading, expected] of [
    ["p50", ["read", "disk", "lock"]],
    ["p50", ["lock", "disk", "read"]],
    ["max", ["read", "lock", "disk"]],
    ["transaction", ["disk", "lock", "read"]],
    ["bytes", ["read", "disk", "lock"]],
    ["bytes", ["read", "disk", "lock"]],
  ]) {
    await page.click(`th button:text-is("${heading}")`);
    assert.deepEqual(await texts("td.name"), expected, heading);
  }
  assert.deepEqual(await texts("td:last-child"), ["24.6 MB", "-", "-"]);
});

onPage("a row or the menu chooses a class", "busy", async (page, texts) => {
  await page.click("td.name :text-is('disk')");
  assert.equal(await page.inputValue("#class"), "disk");
  assert.match(await page.innerText("#throughput"), /Not measured/);
  await page.selectOption("#class", "lock");
  assert.deepEqual(await texts(".chosen .name, #chosen, .subject"), ["read", "lock", "lock", "read"]);
});

onPage("the flame graph and the plots zoom in and out", "busy", async (page, texts) => {
  await page.click(".frame:has-text('lock')");
  assert.equal((await texts(".frame")).length, 3);
  await page.click(".frame.top");
  assert.equal((await texts(".frame")).length, 4);

  const pointed = async () => {
    await page.hover("#heat .u-over", { position: { x: 2, y: 50 } });
    return page.innerText("#heat .tip small");
  };
  const at = (x) => ({ position: { x, y: 50 } });
  await page.hover("#rate .u-over", at(200));
  await page.mouse.down();
  await page.hover("#rate .u-over", at(300));
  await page.mouse.up();
  assert.match(await pointed(), /09:00:2/);
  await page.dblclick("#rate .u-over");
  assert.match(await pointed(), /09:00:00/);
});

const phone = { viewport: { width: 360, height: 740 }, colorScheme: "dark" };
onPage("a dark phone gets a dark page, until it is switched", "busy", async (page) => {
  const looks = () =>
    page.evaluate(() => [getComputedStyle(document.body).color, document.querySelector("#heat canvas").toDataURL()]);
  const dark = await looks();
  await page.click("#theme");
  const light = await looks();
  assert.deepEqual([dark[0], light[0]], ["rgb(229, 232, 239)", "rgb(26, 31, 43)"]);
  assert.ok(dark[1] !== light[1], "the heat map kept its colours");
  await assertDrawn(page, 100);
}, phone);

onPage("names stay text", "hostile", async (page, texts) => {
  const names = [
    "</script><script>alert(1)</script>",
    "<!--<script>",
    "<img src=x onerror=alert(1)>",
    "line\\xe2\\x80\\xa8break",
    "__proto__",
    '"&amp;\\',
  ];
  assert.equal(await page.title(), "</title><b> · arm-report");
  assert.deepEqual(await texts("td.name"), names);
  for (const [index, name] of names.entries()) {
    await page.selectOption("#class", { index });
    assert.ok((await page.textContent(".span-name")).startsWith(name));
    assert.ok((await page.textContent(".waterfall summary")).endsWith(`user=${name}`));
    assert.ok((await page.textContent(".verdict")).includes(name));
    assert.ok((await texts(".frame"))[index + 1].startsWith(name));
  }
  assert.deepEqual([await page.locator("script").count(), await page.locator("img").count()], [3, 0]);
}, phone);

onPage("one nanosecond survives", "tiny", async (page, texts) => {
  assert.deepEqual(await texts(".span:last-child > *"), ["inner", "", "-", "1 ns", "1 ns"]);
  await page.selectOption("#class", "inner");
  for (const id of ["percentiles", "heat", "rate"]) assert.ok((await inked(page, id)) > 0, id);
});

onPage("thousands of classes are usable", "crowded", async (page, texts) => {
  assert.equal((await texts("td.name")).length, 12);
  await page.click(".more");
  assert.ok((await texts("td.name")).length > 500);
}, phone);

onPage("a thinned log draws", "thinned", (page) => assertDrawn(page, 100));

onPage("what never stopped is not measured", "unfinished", async (page) => {
  assert.equal(await page.innerText("#percentiles"), "Not measured.");
});

onPage("an empty log says so", "empty", async (page) => {
  assert.equal(await page.innerText("#empty"), "No transactions were recorded.");
  assert.ok(await page.isHidden("#views"));
});
