// The runs that were started here, each with its throughput.

import { call } from "./api.js";
import { chart, sparkline } from "./lib/chart.js";
import { count, duration, h, moment, put, rate } from "./lib/dom.js";
import { runLine, runTitle, watch } from "./lib/watch.js";
import { badge, button, empty, loading, table, tool } from "./lib/widgets.js";

/** @returns {View} */
export function historyView() {
  const [detail, list] = [h("div"), h("div")];

  /** @param {RunSummary} run */
  async function show(run) {
    const [figure, log] = [h("div"), h("div", { class: "log", tabindex: 0 })];
    const line = h("div", { class: "row grow" });
    const stop = button("Stop", "stop", () => call("runs/stop", { started: run.started }));
    const draw = (/** @type {RunSummary} */ run) => {
      put(line, runTitle(run), runLine(run));
      put(figure, chart(run));
      stop.hidden = run.state !== "running";
      return figure.isConnected;
    };
    put(detail, h("section", { class: "card padded" }, h("div", { class: "row" }, line, stop), figure, log));
    draw(run);
    // Only the latest runs still have a log.
    const ended = await watch(run.started, log, (it) => draw(it.summary)).catch(() => log.remove());
    if (ended && ended.summary.state !== run.state) refresh(false);
  }

  /** @param {RunSummary} run */
  const row = (run) => [
    button(run.subject, null, () => show(run), { class: "link" }),
    run.action,
    badge(run.state),
    moment(run.started),
    duration(run.seconds),
    count(run.rows),
    count(run.failed),
    rate(run.rows, run.seconds),
    sparkline(run),
  ];

  const refresh = (showsLatest = true) =>
    loading(list, async () => {
      const runs = await call("runs");
      if (!runs.length)
        return empty("clock", "No runs yet", "Runs, imports and rollbacks that you start here are listed.");
      if (showsLatest) show(runs[0]);
      const headings = ["What", "Action", "State", "Started", "Took", "Rows", "Failed", "Rate", "Throughput"];
      return h("div", { class: "card" }, table(headings, runs.map(row), [4, 5, 6, 7]));
    });

  const header = h("header", { class: "bar" }, h("h1", { class: "grow" }, "Runs"), tool("Refresh", "reload", refresh));
  return { element: h("div", { class: "view" }, header, h("div", { class: "page" }, detail, list)), shown: refresh };
}
