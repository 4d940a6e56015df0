// From an empty canvas to rows copied from PostgreSQL into SQL Server. Their URLs are the arguments.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import {
  accept,
  add,
  button,
  create,
  dialog,
  drawHop,
  field,
  page,
  picture,
  run,
  sees,
  step,
  test,
} from "./browser.js";

const [source, target] = process.argv.slice(3).map((url) => new URL(url));

/** @param {string} name @param {string} type @param {URL} url */
async function connect(name, type, url) {
  await button("New connection").click();
  await page.keyboard.type(name);
  await field("Type").selectOption(type);
  await field("Host").fill(url.hostname);
  await field("Port").fill(url.port);
  await field("Database").fill(url.searchParams.get("database") ?? url.pathname.slice(1));
  await field("User").fill(decodeURIComponent(url.username));
  await field("Password").fill(decodeURIComponent(url.password));
  await button("Test").click();
  await sees("Connected: 1 table");
}

/** @param {string} name */
async function chooseTable(name) {
  await button("Choose a table").click();
  await button(name, dialog).click();
  await sees("user_name", dialog);
  await picture("tables");
  await accept("Use this table");
}

await test(async () => {
  await picture("home");
  await create("transformation", "users");
  await sees("An empty canvas");
  await button("Connections").click();
  await connect("pgsql", "POSTGRESQL", source);
  await connect("sqlserver", "MSSQLNATIVE", target);
  await picture("connections");
  await accept();

  const canvas = page.locator(".canvas");
  await button("Execute SQL script").dragTo(canvas, { targetPosition: { x: 190, y: 220 } });
  await step("Execute SQL script").dblclick();
  await field("Name").fill("Clear demo_user");
  await field("Connection").selectOption("sqlserver");
  await field("SQL").fill("delete from demo_user");
  await accept();

  await button("Table input").dragTo(canvas, { targetPosition: { x: 366, y: 220 } });
  await drawHop("Clear demo_user", "Table input");
  await page.keyboard.press("Enter");
  await field("Connection").selectOption("pgsql");
  await chooseTable("result");
  await picture("table-input");
  await accept();
  await page.keyboard.press("p");
  await sees("3 rows of “Table input”");
  await sees("<b>Ann O'Hara</b>");

  await add("select val");
  await page.keyboard.press("Enter");
  const selected = dialog.getByRole("region", { name: "Select and rename" });
  await button("Get fields", selected).click();
  await selected.getByLabel("Rename to").nth(1).fill("user_id");
  await picture("select-values");
  await accept();

  await add("table output");
  await page.keyboard.press("Enter");
  await field("Connection").selectOption("sqlserver");
  await chooseTable("demo_user");
  await button("Map columns").click();
  await button("Match by name").click();
  await sees("Not written: id, score");
  await picture("mapping");
  await accept("Apply");
  await picture("table-output");
  await accept();

  await page.keyboard.press("Delete");
  assert.equal(await page.locator(".hop").count(), 2);
  await page.keyboard.press("Control+z");
  assert.equal(await page.locator(".hop").count(), 3);
  await page.keyboard.press("Control+s");
  await sees("Saved users.ktr");
  assert.ok(!readFileSync("users.ktr", "utf8").includes(decodeURIComponent(target.password)));

  // The run then has only the marks of the passwords to send.
  await page.reload();
  await run();
  await sees(/^3 rows · /, button("Table output", canvas));
  await picture("run");
  await step("Select values").click();
  await button("Preview").click();
  await sees("user_id");
  await picture("preview");
});
