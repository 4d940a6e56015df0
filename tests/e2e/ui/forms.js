// Adds every type of step and entry, opens its form, and adds an item to each of its lists.

import assert from "node:assert/strict";
import { create, page, picture, sees, step, test } from "./browser.js";

/** Runs in the page, since a round trip for each click would take minutes. Returns what went wrong. */
async function tryEveryForm() {
  const all = (/** @type {string} */ selector) =>
    /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
  const faults = [];
  for (const type of all(".types button")) {
    type.click();
    all(".actions button")[0].click();
    for (const adder of all("dialog .list > .row > button:last-child")) adder.click();
    const unnamed = all("dialog :is(input, select, textarea)").filter((it) => !it.ariaLabel);
    if (unnamed.length || all("dialog h2")[0]?.textContent !== type.textContent) faults.push(type.textContent);
    const closed = new Promise((resolve) => all("dialog")[0].addEventListener("close", () => setTimeout(resolve)));
    all("dialog .primary")[0].click();
    await closed;
  }
  return faults;
}

await test(async () => {
  for (const kind of /** @type {const} */ (["transformation", "job"])) {
    await create(kind, kind);
    // Only the entries that follow Start are checked.
    if (kind === "job") await step("Start").click();
    assert.deepEqual(await page.evaluate(tryEveryForm), []);
    await page.keyboard.press("Control+s");
    await sees(`Saved ${kind}`);
    await page.reload();
    await page.locator(".problems").waitFor();
    assert.doesNotMatch(await page.locator(".problems").innerText(), /is not supported|not a whole number/);
    assert.ok((await page.locator(".step").count()) >= (await page.locator(".types button").count()));
    await picture(`every-${kind}`);
  }
});
