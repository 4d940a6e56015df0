// One migration: where it stands, its messages, its rows, its YAML and its id map.

import { call } from "../api.js";
import { count, h, moment, put } from "../lib/dom.js";
import { loading, problemList, Tabs, tool } from "../lib/widgets.js";
import { Runner, standingBadge } from "./actions.js";
import { editorPanel } from "./editor.js";
import { lookUpPanel, messagesPanel } from "./messages.js";
import { tracePanel } from "./trace.js";

/** @param {Status} status */
function figures({ total, imported, unprocessed, failed, lastImported }) {
  const counts = Object.entries({ Total: total, Imported: imported, Unprocessed: unprocessed, Failed: failed });
  const all = [
    ...counts.map(([name, number]) => [name, count(number)]),
    ["Last imported", lastImported ? moment(lastImported) : "never"],
  ];
  return h(
    "dl",
    { class: "figures" },
    all.map(([name, text]) => h("div", {}, h("dt", {}, name), h("dd", {}, text))),
  );
}

/** @param {string} id @returns {View} */
export function migrationView(id) {
  const follow = (/** @type {string} */ row) => {
    tabs.reveal("Follow a row");
    trace.refresh(row);
  };
  const [messages, trace, editor] = [messagesPanel(id, follow), tracePanel(id), editorPanel(id)];
  const panels = {
    Messages: messages.element,
    "Follow a row": trace.element,
    YAML: editor.element,
    "Id map": lookUpPanel(id, follow),
  };
  const loaders = { Messages: messages.refresh, "Follow a row": trace.refresh, YAML: editor.shown, "Id map": () => {} };
  const tabs = new Tabs(panels, (name) => loaders[name]());
  const [title, buttons, summary] = [h("h1", { class: "grow" }, id), h("div", { class: "row" }), h("div")];
  const runner = new Runner(refresh);

  function refresh() {
    loaders[tabs.current]();
    return loading(summary, async () => {
      const [status] = await call("migrations/status", { ids: [id] });
      put(title, id, standingBadge(status), status.label && h("small", {}, status.label));
      put(buttons, runner.buttons(status, true));
      tabs.note("Messages", status.messages ? count(status.messages) : "");
      return [figures(status), problemList(status.problems)];
    });
  }

  const header = h(
    "header",
    { class: "bar" },
    h("a", { href: "#migrations" }, "Migrations"),
    "/",
    title,
    tool("Refresh", "reload", refresh),
    buttons,
  );
  const element = h(
    "div",
    { class: "view" },
    header,
    h("div", { class: "summary" }, summary, runner.element),
    tabs.element,
  );
  return { element, isDirty: editor.isDirty, shown: () => Promise.all([refresh(), runner.resume()]) };
}
