// A file's database connections, and the tables behind one.

/** @import { Model } from "./model.js" */
import { counted, h, matches, put } from "../lib/dom.js";
import { confirmed, dialog } from "../lib/overlay.js";
import { badge, button, empty, grid, loading, searchBox } from "../lib/widgets.js";
import { editing } from "./dialogs.js";
import { Form } from "./form.js";
import { newConnection } from "./templates.js";
import { all, append, removeAll, setText, textAt } from "./tree.js";

const SAMPLE_ROWS = 50;
const LISTED_TABLES = 500;

/**
 * Shows a connection's tables with their first rows, and returns the one that is chosen.
 * @param {Model} model @param {string} connection @param {string} [accept]
 */
export async function browseTables(model, connection, accept) {
  const tables = await model.ask("kettle/tables", { connection });
  const [list, rows] = [h("div", { class: "choices" }), h("div", { class: "pane" }, empty("table", "Choose a table"))];
  const search = searchBox("Find a table", { oninput: draw });
  /** @type {Promise<TableName & { select: string }> | undefined} */
  let chosen;

  /** @param {TableName} table */
  function item(table) {
    const element = button([table.schema, table.name].filter(Boolean).join("."), "table", () => {
      for (const other of list.children) other.ariaPressed = String(other === element);
      const asked = model.ask("kettle/table", {
        connection,
        schema: table.schema,
        table: table.name,
        rows: SAMPLE_ROWS,
      });
      chosen = asked.then(({ select }) => ({ ...table, select }));
      loading(rows, async () => grid((await Promise.all([asked, chosen]))[0]));
    });
    return element;
  }

  function draw() {
    const found = tables.filter((it) => matches(`${it.schema}.${it.name}`, search.value));
    const rest = found.length - LISTED_TABLES;
    put(
      list,
      found.slice(0, LISTED_TABLES).map(item),
      !found.length && h("small", {}, "No tables."),
      rest > 0 && h("small", {}, `${rest} more`),
    );
  }

  draw();
  const submit = () => chosen ?? Promise.reject(new Error("Choose a table."));
  const body = h("div", { class: "split tall" }, h("div", { class: "side" }, search, list), rows);
  return (await dialog({ title: `Tables of ${connection}`, body, accept, size: "huge", submit })) ? chosen : undefined;
}

/** @param {Model} model */
export function editConnections(model) {
  const [list, detail] = [h("div", { class: "choices" }), h("div", { class: "stack" })];
  const connections = () => all(model.top, "connection");
  const nameOf = (/** @type {Tag} */ tag) => textAt(tag, "name");
  const users = new Map(connections().map((tag) => [tag, model.references("connection", nameOf(tag))]));
  const { connection: shape, databases } = model.catalog;
  /** @type {Setting[]} */
  const settings = shape.of.map((it) => (it.path === "type" ? { ...it, kind: "choice", of: databases } : it));

  /** @param {Tag} [current] */
  function drawList(current) {
    const item = (/** @type {Tag} */ tag) =>
      button(nameOf(tag), "database", () => show(tag), { "aria-pressed": String(tag === current) });
    put(list, connections().map(item));
  }

  /** @param {Tag} tag */
  async function remove(tag) {
    const text = `${counted(users.get(tag)?.length ?? 0, "option")} in this file name it.`;
    if (!(await confirmed(`Delete the connection “${nameOf(tag)}”?`, text, "Delete"))) return;
    removeAll(model.top, "connection", (it) => it === tag);
    show(connections()[0]);
  }

  /** @param {Tag | undefined} tag */
  function show(tag) {
    drawList(tag);
    if (!tag)
      return put(detail, empty("database", "No connections yet", "Steps that read or write a database need one."));
    const part = (/** @type {boolean} */ isList) =>
      new Form(model, tag, { kind: "group", of: settings.filter((it) => (it.kind === "list") === isList) }).element;
    const [form, outcome] = [part(false), h("div", { role: "status" })];
    form.addEventListener("input", () => {
      for (const user of users.get(tag) ?? []) user.tag.text = nameOf(tag);
      // Kettle takes the port from here, if it is here.
      for (const it of all(tag, "attributes/attribute"))
        if (textAt(it, "code") === "PORT_NUMBER" && textAt(tag, "port")) setText(it, "attribute", textAt(tag, "port"));
      drawList(tag);
    });
    const test = () =>
      loading(outcome, async () =>
        badge(
          `Connected: ${counted((await model.ask("kettle/tables", { connection: nameOf(tag) })).length, "table")}`,
          "done",
        ),
      );
    const buttons = [
      button("Test", "check", test),
      button("Browse tables", "table", () => browseTables(model, nameOf(tag))),
      button("Delete", "trash", () => remove(tag)),
    ];
    put(
      detail,
      form,
      h("details", {}, h("summary", {}, "Driver options"), part(true)),
      h("div", { class: "row" }, buttons),
      outcome,
    );
  }

  function add() {
    const name = model.freeName("database", connections().map(nameOf));
    show(append(model.top, newConnection(shape, name), model.isJob ? "entries" : "order"));
    detail.querySelector("input")?.select();
  }

  function submit() {
    const names = connections().map((tag) => nameOf(tag).toLowerCase());
    if (names.includes("") || new Set(names).size < names.length)
      throw new Error("Each connection needs a name of its own.");
  }

  show(connections()[0]);
  const body = h(
    "div",
    { class: "split" },
    h("div", { class: "side" }, button("New connection", "add", add), list),
    detail,
  );
  return editing(model, { title: "Connections", body, submit });
}
