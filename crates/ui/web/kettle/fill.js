// Fills a list from the incoming fields, a table's columns or a file's header.

/** @import { Form } from "./form.js" */
/** @import { List } from "./lists.js" */
import { h } from "../lib/dom.js";
import { dialog, toast } from "../lib/overlay.js";
import { button, select, table } from "../lib/widgets.js";
import { isOn, same, setText, textAt } from "./tree.js";

/** The steps whose fields are a file's columns, with the path of that file's name. @type {Record<string, string>} */
const FILE_READERS = { CsvInput: "filename", TextFileInput: "file/name", ExcelInput: "file/name" };

/** @param {Form} form */
async function tableColumns(form) {
  const [connection, schema, table] = ["Connection", "Schema", "Table"].map((label) => form.valueOf(label));
  if (!connection || !table) throw new Error("Choose a connection and a table first.");
  return (await form.model.ask("kettle/table", { connection, schema, table })).fields;
}

/** @param {Form} form */
function fileColumns({ model, tag }) {
  const type = textAt(tag, "type");
  const delimiter = textAt(tag, "separator").replace("\t", "tab");
  const own =
    type === "ExcelInput"
      ? { sheet: textAt(tag, "sheets/sheet/name") }
      : { delimiter, encoding: textAt(tag, "encoding") };
  const given = Object.entries({ ...own, decimal: "point", header: isOn(textAt(tag, "header")) ? "" : "none" }).filter(
    (it) => it[1],
  );
  const options = given.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&");
  return model.ask("kettle/file-fields", { file: textAt(tag, FILE_READERS[type]), options });
}

/** Adds an item for each field that has none. @param {List} list @param {Setting[]} named The columns that take its name. @param {Field[]} fields */
function addMissing(list, named, fields, typed = false) {
  const missing = fields.filter((field) => !list.items().some((item) => same(textAt(item, named[0].path), field.name)));
  const kind = list.columns.find((it) => typed && it.label === "Type");
  const made = missing.map((field) => {
    const item = list.make();
    for (const { path } of named) setText(item, path, field.name);
    if (kind) setText(item, kind.path, field.type);
    return item;
  });
  if (!made.length)
    toast(fields.length ? "Every field is listed already." : "No fields reach this step. Draw a hop to it.");
  else list.replace([...list.items(), ...made]);
}

/** Chooses the field that goes into each column. @param {Form} form @param {List} list @param {Setting} column @param {Setting} field */
async function mapColumns(form, list, column, field) {
  const [columns, { main }] = await Promise.all([tableColumns(form), form.inputs()]);
  const itemOf = (/** @type {string} */ name) => list.items().find((item) => same(textAt(item, column.path), name));
  const unused = h("p", { class: "muted" });
  const count = () => {
    const left = main.filter((it) => !choices.some((choice) => choice.value === it.name)).map((it) => it.name);
    unused.textContent = left.length ? `Not written: ${left.join(", ")}` : "Every incoming field is written.";
  };
  const choices = columns.map(({ name }) => {
    const item = itemOf(name);
    const chosen = item ? textAt(item, field.path) : "";
    const names = [...new Set(["", ...main.map((it) => it.name), chosen])];
    return Object.assign(
      select(
        names.map((it) => [it, it]),
        chosen,
        count,
      ),
      { ariaLabel: `Field for ${name}` },
    );
  });
  const guess = () => {
    const plain = (/** @type {string} */ name) => name.toLowerCase().replace(/[\s_-]/g, "");
    for (const [at, choice] of choices.entries())
      choice.value ||= main.find((it) => plain(it.name) === plain(columns[at].name))?.name ?? "";
    count();
  };
  count();
  const rows = columns.map((it, at) => [choices[at], "→", it.name, h("span", { class: "muted" }, it.type)]);
  const body = [table(["Incoming field", "", "Column", "Type"], rows), unused];
  if (
    !(await dialog({
      title: "Map fields to columns",
      body,
      accept: "Apply",
      tools: button("Match by name", null, guess),
    }))
  )
    return;
  const mapped = columns.flatMap(({ name }, at) => {
    const item = itemOf(name) ?? list.make();
    setText(item, column.path, name);
    setText(item, field.path, choices[at].value);
    return choices[at].value ? [item] : [];
  });
  list.replace(mapped);
}

/** The buttons that can fill this list. @param {Form} form @param {List} list @returns {Child} */
export function fillers(form, list) {
  const field = list.columns.find((it) => it.kind === "field");
  const column = list.columns.find((it) => it.label === "Column");
  const isFileColumns = textAt(form.tag, "type") in FILE_READERS && list.columns.some((it) => it.label === "Type");
  if (form.model.isJob) return null;
  if (isFileColumns)
    return button("Get fields", "input", async () =>
      addMissing(list, [list.columns[0]], await fileColumns(form), true),
    );
  if (!field)
    return column && button("Get columns", "input", async () => addMissing(list, [column], await tableColumns(form)));
  return [
    column && button("Map columns", "transform", () => mapColumns(form, list, column, field)),
    button("Get fields", "input", async () =>
      addMissing(list, column ? [field, column] : [field], (await form.inputs()).main),
    ),
  ];
}
