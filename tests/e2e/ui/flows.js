// A file's fields, an error hop, a condition with its target, and a job that runs it all.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { accept, add, button, create, dialog, field, page, picture, run, sees, step, test } from "./browser.js";

async function drawTransformation() {
  await create("transformation", "ages");
  await add("csv file");
  await page.keyboard.press("Enter");
  await dialog.getByLabel(/^File( name)?$/).fill("ages.csv");
  await dialog.getByLabel(/^(Delimiter|Separator)$/).fill(";");
  await button("Get fields").click();
  await field("Type").nth(1).waitFor();
  await picture("csv-input");
  await accept();

  await add("select val");
  await page.keyboard.press("Enter");
  await button("Add", dialog.getByRole("region", { name: "Change types" })).click();
  await page.keyboard.type("age");
  await field("Type").selectOption("Integer");
  await accept();

  await add("filter rows");
  await add("dummy");
  await step("Filter rows").dblclick();
  await dialog.getByLabel(/true/i).selectOption("Dummy (do nothing)");
  await field("Field").fill("age");
  await field("Test").selectOption(">");
  await field("Value").fill("17");
  await field("Type").selectOption("Integer");
  await button("Add a condition").click();
  await field("Field").nth(1).fill("name");
  await field("Test").nth(1).selectOption("IS NOT NULL");
  await picture("condition");
  await accept();
  await step("Dummy (do nothing)").dblclick();
  await field("Name").fill("Adults");
  await accept();

  await step("Select values").click();
  await add("write to log");
  await button("Hop from Select values to Write to log").locator(".reach").click();
  await page.getByLabel("Kind of hop").selectOption("error");
  await page.keyboard.press("f");
}

await test(async () => {
  await drawTransformation();
  await run();
  await sees(/^1 row · /, button("Adults", page.locator(".canvas")));
  await page.locator(".rejected").click();
  await sees("Bo", page.locator(".grid"));
  await picture("failed-rows");
  await page.keyboard.press("Control+s");
  await sees("Saved ages.ktr");
  assert.match(readFileSync("ages.ktr", "utf8"), /<send_true_to>Adults</);

  await create("job", "nightly");
  await page.keyboard.press("Tab");
  await add("transformation");
  await page.keyboard.press("Enter");
  await field("File").fill("ages.ktr");
  await picture("entry");
  await accept();
  await page.keyboard.press("Escape");
  await add("success");
  await step("Transformation").click();
  for (const key of ["h", "Tab", "Enter"]) await page.keyboard.press(key);
  await run();
  assert.equal(await page.locator(".state.done").count(), 3);
  await picture("job");
  await page.keyboard.press("Control+s");
  await sees("Saved nightly.kjb");
});
