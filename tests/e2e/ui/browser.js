// Opens the page whose address is the first argument, and names what the scripts do in it.
// With MIG_SCREENSHOTS set to a folder, pictures of each stage are saved there.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const places = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
const browser = await chromium.launch({
  executablePath: places.find(existsSync) ?? assert.fail("chromium is not on PATH"),
});
export const page = await browser.newPage({ viewport: { width: 1360, height: 800 } });
page.setDefaultTimeout(60_000);

/** @type {string[]} */
const faults = [];
page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
page.on(
  "console",
  (line) => line.type() === "error" && !line.text().includes("status of 422") && faults.push(line.text()),
);

/** The dialog on top. */
export const dialog = page.locator("dialog").last();
/** @param {string} name */
export const button = (name, within = page.locator("body")) =>
  within.getByRole("button", { name, exact: true }).first();
/** @param {string} label */
export const field = (label) => dialog.getByLabel(label, { exact: true });
/** @param {string} name */
export const step = (name) => button(name, page.locator(".canvas")).locator(".box");
/** @param {string} name */
export const tab = (name) => page.getByRole("tab", { name }).click();
/** Waits until a text is shown. @param {string | RegExp} text */
export const sees = (text, within = page.locator("body")) =>
  within.getByText(text).filter({ visible: true }).first().waitFor();

/** Presses a button that closes the dialog on top. */
export async function accept(name = "OK") {
  const closing = page.locator("dialog").nth((await page.locator("dialog").count()) - 1);
  await button(name, closing.locator("footer")).click();
  await closing.waitFor({ state: "detached" });
}

/** @param {"transformation" | "job"} kind @param {string} name */
export async function create(kind, name) {
  await button(`New ${kind}`).click();
  await page.keyboard.type(`${name}\n`);
  await sees(name, page.locator("h1"));
}

/** Adds a step after the selected one, by keyboard. @param {string} title */
export async function add(title) {
  await page.keyboard.press("/");
  await page.keyboard.type(`${title}\n`);
}

/** @param {string} from @param {string} to */
export async function drawHop(from, to) {
  await step(from).hover();
  await button(from, page.locator(".canvas")).locator(".port").hover();
  await page.mouse.down();
  await step(to).hover();
  await page.mouse.up();
}

export async function run() {
  await button("Run").click();
  await accept("Run");
  await sees("done", page.locator(".status"));
}

/** @param {string} name */
export async function picture(name) {
  const folder = process.env.MIG_SCREENSHOTS;
  if (!folder) return;
  for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: join(folder, `${name}-${colorScheme}.png`) });
  }
}

/** @param {() => Promise<void>} script */
export async function test(script) {
  try {
    await page.goto(process.argv[2]);
    await script();
    assert.deepEqual(faults, []);
  } catch (error) {
    console.error(faults, await page.locator("body").innerText());
    await picture("failure");
    throw error;
  } finally {
    await browser.close();
  }
}
