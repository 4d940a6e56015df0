// A migration's messages, a page at a time, and its id map.

import { call } from "../api.js";
import { count, debounced, h } from "../lib/dom.js";
import { badge, button, empty, loading, searchBox, select, table } from "../lib/widgets.js";

const PAGE = 100;
/** In the order of Drupal's numbers for them. */
const LEVELS = ["Any level", "Error", "Warning", "Notice", "Informational"];
/** @type {Record<string, [string, string]>} */
const STATUSES = {
  Imported: ["Imported", "done"],
  NeedsUpdate: ["Needs an update", "warning"],
  Ignored: ["Ignored", "idle"],
  Failed: ["Failed", "failed"],
};

/** @param {string} row @param {(row: string) => unknown} follow */
const followButton = (row, follow) =>
  row && button("Follow", null, () => follow(row), { class: "link", "aria-label": `Follow row ${row}` });

/** @param {string} id @param {(row: string) => unknown} follow */
export function messagesPanel(id, follow) {
  /** The number of the message before each page so far. */
  let starts = [0];
  let next = 0;
  const [content, range] = [h("div", { class: "pane" }), h("span", { class: "muted" })];
  const search = searchBox("Search the text, or give a source id", { class: "grow", oninput: debounced(refresh) });
  const level = select(
    LEVELS.map((name, at) => [String(at), name]),
    "0",
    refresh,
  );
  level.ariaLabel = "Level";
  const earlier = button("Previous", null, () => turn(starts.slice(0, -1)));
  const later = button("Next", null, () => turn([...starts, next]));
  const turn = (/** @type {number[]} */ pages) => content.ariaBusy || load(pages);

  /** @param {number[]} pages */
  function load(pages) {
    starts = pages;
    return loading(content, async () => {
      const query = {
        search: search.value.trim(),
        level: Number(level.value) || null,
        after: pages.at(-1),
        limit: PAGE + 1,
      };
      const found = await call("migrations/messages", { id, query });
      if (pages !== starts) return null;
      const [shown, before] = [found.slice(0, PAGE), (pages.length - 1) * PAGE];
      next = shown.at(-1)?.number ?? 0;
      earlier.disabled = pages.length === 1;
      later.disabled = found.length <= PAGE;
      range.textContent = shown.length ? `${count(before + 1)}–${count(before + shown.length)}` : "";
      content.scrollTop = 0;
      if (!shown.length)
        return empty(
          "message",
          query.search || query.level ? "No message matches" : "No messages",
          "Rows that fail or are skipped leave one.",
        );
      const rows = shown.map((it) => [
        it.source,
        it.destination,
        badge(it.level),
        h("span", { class: "message" }, it.text),
        followButton(it.source, follow),
      ]);
      return table(["Source id", "Destination id", "Level", "Message", ""], rows);
    });
  }

  function refresh() {
    return load([0]);
  }

  return {
    refresh,
    element: h("div", { class: "column" }, h("div", { class: "strip" }, search, level, range, earlier, later), content),
  };
}

/** @param {string} id @param {(row: string) => unknown} follow */
export function lookUpPanel(id, follow) {
  const content = h(
    "div",
    { class: "pane" },
    empty("table", "Look an id up", "Give a source id or a destination id. Join the parts of one with colons."),
  );
  const input = searchBox("Source or destination id", { class: "grow", required: true });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    loading(content, async () => {
      const found = await call("migrations/look-up", { id, row: input.value.trim() });
      if (!found.length) return empty("table", `The map has no row with the id ${input.value}`);
      const rows = found.map((it) => [
        it.source,
        it.destination,
        badge(...STATUSES[it.status]),
        it.preserved ? "is kept" : "is deleted",
        followButton(it.source, follow),
      ]);
      return table(["Source id", "Destination id", "Status", "In a rollback it", ""], rows);
    });
  };
  return h(
    "div",
    { class: "column" },
    h("form", { class: "strip", onsubmit }, input, h("button", {}, "Look up")),
    content,
  );
}
