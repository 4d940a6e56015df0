// Edits a list among a step's options: as a table, or as cards if its items are large.

/** @import { Form } from "./form.js" */
import { h, put } from "../lib/dom.js";
import { button, table, tool } from "../lib/widgets.js";
import { fillers } from "./fill.js";
import { initialised } from "./templates.js";
import { all, append, isOn, itemsOf, leaves, pathsOf, setAll, setItems, setText, textAt } from "./tree.js";

const LARGE = ["list", "zipped", "code", "condition"];
const DATA_LINES = "data/line";

/**
 * @typedef {object} List
 * @property {Setting[]} columns
 * @property {() => Tag[]} items
 * @property {() => Tag} make A new item.
 * @property {(items: Tag[]) => void} replace
 */

/** The lines of a data grid have a cell for each of its fields. @param {Form} form @param {Tag} tag @param {Tag} line */
function dataCells(form, tag, line) {
  return all(tag, "fields/field").map((field, at) => {
    while (all(line, "item").length <= at) append(line, { name: "item" });
    const control = form.control(all(line, "item")[at], leaves({ kind: "text" })[0]);
    control.ariaLabel = textAt(field, "name") || "Value";
    return control;
  });
}

/**
 * Keeps each value of a data grid under its field, as fields are added, moved and removed.
 * @param {Form} form @param {Tag} tag @param {HTMLElement} grid @param {() => void} draw
 */
function followFields(form, tag, grid, draw) {
  let known = all(tag, "fields/field");
  const follow = (/** @type {Event} */ event) => {
    if (event.composedPath().includes(grid.parentElement ?? grid)) return;
    const fields = all(tag, "fields/field");
    for (const line of all(tag, DATA_LINES)) {
      const cells = all(line, "item");
      setAll(
        line,
        "item",
        fields.map((field) => cells[known.indexOf(field)] ?? { name: "item" }),
      );
    }
    known = fields;
    draw();
  };
  form.element.addEventListener("input", follow);
  form.element.addEventListener("click", follow);
}

/** @param {Form} form @param {Tag} tag @param {Setting & { of: Shape }} setting */
export function listEditor(form, tag, setting) {
  const { flag, path } = pathsOf(setting);
  const columns = leaves(setting.of, "Value").filter((it) => it.kind !== "unsupported");
  const isGrid = path === DATA_LINES;
  const isLarge = !isGrid && columns.some((it) => LARGE.includes(it.kind) || pathsOf(it).flag);
  const content = h("div", { class: isLarge ? "cards" : "items" });
  const toggle = flag ? form.toggle(tag, setting, () => draw()) : null;
  let items = itemsOf(tag, setting);

  /** @type {List} */
  const list = {
    columns,
    items: () => items,
    make: () => initialised({ name: path.replace(/.*\//, "") }, setting.of),
    replace(next) {
      items = next;
      setItems(tag, setting, items);
      if (toggle && items.length) {
        toggle.checked = true;
        setText(tag, flag, "Y");
      }
      draw();
    },
  };

  /** Draws the list again, and keeps the keyboard in it. @param {Tag[]} next @param {number} row @param {string} control */
  function change(next, row, control) {
    list.replace(next);
    const target = content.querySelectorAll(":scope > .card, :scope > table > tbody > tr")[row]?.querySelector(control);
    (target instanceof HTMLElement ? target : adder).focus();
  }

  /** @param {Tag} item @param {number} at */
  function tools(item, at) {
    const moved = (/** @type {number} */ to) => items.toSpliced(at, 1).toSpliced(to, 0, item);
    return h(
      "div",
      { class: "row tight" },
      tool("Move up", "up", () => at > 0 && change(moved(at - 1), at - 1, "[aria-label='Move up']")),
      tool(
        "Move down",
        "down",
        () => at + 1 < items.length && change(moved(at + 1), at + 1, "[aria-label='Move down']"),
      ),
      tool("Remove", "close", () => change(items.toSpliced(at, 1), at, "[aria-label='Remove']")),
    );
  }

  /** @param {Tag} item */
  const cells = (item) =>
    columns.map((column) => {
      const control = form.control(item, column, () => setting.kind === "zipped" && setItems(tag, setting, items));
      control.ariaLabel = column.label;
      control.classList.add(column.kind);
      return control;
    });

  function draw() {
    content.hidden = !items.length || (flag !== "" && !isOn(textAt(tag, flag)));
    if (isLarge)
      return put(
        content,
        items.map((item, at) => h("div", { class: "card" }, form.settings(item, setting.of), tools(item, at))),
      );
    const headings = isGrid ? all(tag, "fields/field").map((it) => textAt(it, "name")) : columns.map((it) => it.label);
    const rows = items.map((item, at) => [...(isGrid ? dataCells(form, tag, item) : cells(item)), tools(item, at)]);
    put(content, table([...headings, ""], rows));
  }

  const adder = button("Add", "add", () => change([...items, list.make()], items.length, "input, select, textarea"));
  if (isGrid) followFields(form, tag, content, draw);
  draw();
  const title = h("label", { class: "flag grow" }, toggle, h("strong", {}, setting.label));
  const header = h("div", { class: "row" }, title, tag === form.tag && fillers(form, list), adder);
  return h("section", { class: "list full", "aria-label": setting.label }, header, content);
}
