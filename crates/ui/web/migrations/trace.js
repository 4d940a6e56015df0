// Rows followed through a migration's pipeline, with the value after each plugin. Nothing is written.

import { call } from "../api.js";
import { h, put } from "../lib/dom.js";
import { badge, button, cell, empty, loading, problemList, searchBox, table } from "../lib/widgets.js";

/** The steps of each property. Those within `sub_process` come before the step that holds them. @param {Traced[]} steps */
function byProperty(steps) {
  /** @type {Map<string, Traced[]>} */
  const properties = new Map();
  /** @type {Traced[]} */
  let waiting = [];
  for (const step of steps) {
    waiting.push(step);
    if (step.nested) continue;
    properties.set(step.property, [...(properties.get(step.property) ?? []), ...waiting]);
    waiting = [];
  }
  return properties;
}

/** @param {Traced} step */
const passage = ({ plugin, property, nested, line, value }) =>
  h(
    "li",
    { class: nested && "nested", title: `Line ${line}` },
    h("span", {}, nested ? `${property}: ${plugin}` : plugin),
    h("code", {}, cell(value)),
  );

/** @param {TracedRow} row */
function detail({ source, steps, destination, skipped, failed, messages }) {
  const chains = [...byProperty(steps)].map(([property, steps]) => [
    property,
    h("ol", { class: "chain" }, steps.map(passage)),
  ]);
  const pairs = (/** @type {string} */ title, /** @type {[string, Cell][]} */ all) =>
    table(
      [title, "Value"],
      all.map(([name, value]) => [name, h("code", {}, cell(value))]),
    );
  /** @type {Problem[]} */
  const notes = [...(skipped === undefined ? [] : [`Skipped: ${skipped}`]), ...messages].map((message) => ({
    level: "warning",
    message,
  }));
  return [
    problemList([...(failed ?? []), ...notes]),
    table(["Process", "Value after each plugin"], chains),
    pairs("Source", source),
    destination && pairs("Destination", destination),
  ];
}

/** @param {string} id @param {() => string | undefined} text The YAML to go by, if not the saved one. */
export function tracePanel(id, text = () => undefined) {
  const content = h("div", { class: "pane" });
  const input = searchBox("Source id, or empty for the first rows", { class: "grow" });

  /** @param {TracedRow[]} rows */
  function browser(rows) {
    const shown = h("div", { class: "trace" });
    const pick = (/** @type {number} */ chosen) => {
      for (const [at, it] of buttons.entries()) it.ariaPressed = String(at === chosen);
      put(shown, detail(rows[chosen]));
    };
    const buttons = rows.map((row, at) => {
      const element = button(row.id || "no id", null, () => pick(at));
      if (!row.destination) element.append(row.failed ? badge("failed") : badge("skipped", "idle"));
      return element;
    });
    pick(0);
    return [h("div", { class: "caption row rows" }, buttons), shown];
  }

  function refresh(row = input.value.trim()) {
    input.value = row;
    return loading(content, async () => {
      const rows = await call("migrations/trace", { id, row: row || null, text: text() });
      return rows.length
        ? browser(rows)
        : empty("eye", row ? `The source has no row ${row}` : "The source has no rows");
    });
  }

  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    refresh();
  };
  return {
    refresh,
    element: h(
      "div",
      { class: "column" },
      h("form", { class: "strip", onsubmit }, input, h("button", {}, "Preview")),
      content,
    ),
  };
}
