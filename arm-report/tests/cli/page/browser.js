// One browser and one tab for all tests, on the pages and logs that html.rs has written to a folder.

import assert from "node:assert/strict";
import { execFileSync, execSync } from "node:child_process";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

export const [FOLDER, ARM_REPORT] = process.argv.slice(2);
export const IS_FIREFOX = Boolean(process.env.FIREFOX);

// A busy machine needs more than the default of 30 s.
const PATIENCE_MS = 150_000;

const browser = await puppeteer.launch({
  timeout: PATIENCE_MS,
  browser: IS_FIREFOX ? "firefox" : "chrome",
  executablePath: execSync(`command -v "${process.env.FIREFOX ?? process.env.CHROMIUM ?? "chromium"}"`).toString().trim(),
  args: IS_FIREFOX ? [] : ["--no-sandbox", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND"],
});
after(() => browser.close());

export const page = await browser.newPage();
page.setDefaultTimeout(PATIENCE_MS);
const trouble = [];
page.on("request", (request) => /^(file|data|about):/.test(request.url()) || trouble.push(request.url()));
page.on("console", (message) => trouble.push(message.text()));
page.on("pageerror", (error) => trouble.push(error.stack));

export const texts = (selector) => page.$$eval(selector, (all) => all.map((it) => it.textContent));
export const text = async (selector) => (await texts(selector)).join("\n");

/** Loads a page afresh. `address` is its name, and may have a fragment. */
export async function open(address) {
  const [name, fragment = ""] = address.split("#");
  await page.goto("about:blank");
  await page.goto(`${pathToFileURL(`${FOLDER}/${name}.html`)}#${fragment}`);
}

/** Runs `steps` on a page, which must ask for nothing, log nothing and fit its window. */
export function onPage(claim, address, steps, width = 1280) {
  test(claim, async () => {
    trouble.length = 0;
    await page.setViewport({ width, height: 800 });
    await open(address);
    await steps();
    assert.doesNotMatch(await text("main"), /NaN|undefined|null|Infinity/);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "it is too wide");
    assert.deepEqual(trouble, []);
  });
}

/** Brings an element to the middle of the window, and gives the point that far across it. */
export function pointIn(selector, across = 0.5) {
  const find = (it, across) => {
    it.scrollIntoView({ block: "center" });
    const box = it.getBoundingClientRect();
    return [Math.round(box.x + box.width * across), Math.round(box.y + box.height / 2)];
  };
  return page.$eval(selector, find, across);
}

export async function click(selector, across) {
  await page.mouse.click(...(await pointIn(selector, across)));
}

/** The table whose first heading is `name`, and the one that the command prints, are the same. */
export async function assertTable(name, log, ...command) {
  const cells = (rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent));
  const shown = await page.$$eval(`table[aria-label="By ${name}"] tr`, cells);
  const [lines] = execFileSync(ARM_REPORT, [...command, `${FOLDER}/${log}.log`], { env: { TZ: "UTC" } }).toString().split("\n\n");
  const printed = lines.trim().split("\n").filter((line) => !line.startsWith("note:"));
  assert.deepEqual(shown, printed.map((line) => line.trim().split(/ {2,}/)));
}
