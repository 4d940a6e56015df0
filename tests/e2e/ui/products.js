// The products example, with one id spoilt: import, read its message, look into a row, roll back.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { accept, button, page, picture, sees, tab, test } from "./browser.js";

await test(async () => {
  await page.getByRole("link", { name: "Migrations", exact: true }).click();
  await sees("Not imported");
  await button("Import").click();
  await accept("Import");
  await sees("4 created, 0 updated, 0 unchanged, 0 ignored, 1 failed");
  await sees("Rows failed");
  await picture("migrations");

  await page.getByRole("link", { name: "Messages of product" }).click();
  await sees("<i>none</i>");
  await picture("messages");
  await page.getByLabel("Search the text").fill("no such words");
  await sees("No message matches");

  await tab("Id map");
  await page.getByLabel("Source or destination id").fill("412000100031");
  await button("Look up").click();
  await button("Follow row 412000100031").click();
  await sees('"Café jug"');

  await tab("YAML");
  const yaml = page.getByLabel("YAML", { exact: true });
  await sees("product.yml");
  const original = await yaml.inputValue();
  const withPlugin = (/** @type {string} */ name) =>
    original.replace("title: name", `title:\n    plugin: ${name}\n    callable: strtoupper\n    source: name`);
  await yaml.fill(withPlugin("calback"));
  await sees("calback", page.locator(".marked em"));
  await page.locator(".marked").scrollIntoViewIfNeeded();
  await picture("yaml-error");
  await yaml.fill(withPlugin("callback"));
  await page.keyboard.press("Control+Enter");
  await sees('"OAK STOOL"');
  await page.keyboard.press("Control+s");
  await sees("Saved product.yml");
  assert.equal(readFileSync("product.yml", "utf8"), withPlugin("callback"));
  await picture("yaml");

  await button("Roll back").click();
  await accept("Cancel");
  await button("Roll back").click();
  await accept("Roll back");
  await sees("product: 4 rolled back");
  await page.getByRole("link", { name: "Runs" }).click();
  await page.getByRole("img", { name: "Throughput" }).waitFor();
  assert.equal(await page.locator("tbody tr").count(), 2);
  await picture("runs");
});
