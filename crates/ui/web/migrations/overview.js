// The status of every migration, as a table and as a graph.

import { call } from "../api.js";
import { count, h, matches, moment, put } from "../lib/dom.js";
import { button, empty, loading, searchBox, table, tool } from "../lib/widgets.js";
import { Runner, standingBadge } from "./actions.js";
import { addressOf, graph } from "./graph.js";

const HEADINGS = ["Migration", "Status", "Total", "Imported", "Unprocessed", "Failed", "Messages", "Last imported", ""];

/** @returns {View} */
export function overview() {
  /** @type {Status[]} */
  let statuses = [];
  const [content, listing] = [h("div"), h("div", { class: "stack" })];
  const runner = new Runner(refresh);
  const search = searchBox("Find a migration", { oninput: draw });

  /** @param {Status} it */
  const row = (it) => [
    [
      h("a", { href: addressOf(it.id) }, it.id),
      h(
        "small",
        { class: it.problems.length > 0 && "error" },
        it.problems[0]?.message ?? [it.group !== "default" && it.group, it.label].filter(Boolean).join(" · "),
      ),
    ],
    standingBadge(it),
    ...[it.total, it.imported, it.unprocessed, it.failed].map(count),
    it.messages ? h("a", { href: addressOf(it.id), "aria-label": `Messages of ${it.id}` }, count(it.messages)) : "0",
    it.lastImported ? moment(it.lastImported) : "–",
    h("div", { class: "row end" }, runner.buttons(it)),
  ];

  function draw() {
    const found = statuses.filter((it) => matches(`${it.id} ${it.group} ${it.label ?? ""}`, search.value));
    if (!statuses.length)
      return put(
        listing,
        empty("layers", "No migrations in this folder", "`mig new` writes a first one from a sample of your data."),
      );
    if (!found.length) return put(listing, empty("layers", "No migration matches"));
    put(
      listing,
      h("div", { class: "card" }, table(HEADINGS, found.map(row), [2, 3, 4, 5, 6])),
      h("section", { class: "card padded" }, h("h2", {}, "Dependencies"), graph(found)),
    );
  }

  function refresh() {
    return loading(content, async () => {
      statuses = await call("migrations/status");
      draw();
      return listing;
    });
  }

  const imported = () => statuses.reduce((sum, it) => sum + it.imported, 0);
  const header = h(
    "header",
    { class: "bar" },
    h("h1", { class: "grow" }, "Migrations"),
    search,
    tool("Refresh", "reload", refresh),
    button("Roll back all", "undo", () => runner.rollback([], imported())),
    button("Import all", "play", () => runner.import([]), { class: "primary" }),
  );
  const element = h("div", { class: "view" }, header, h("div", { class: "page" }, runner.element, content));
  return { element, shown: () => Promise.all([refresh(), runner.resume()]) };
}
