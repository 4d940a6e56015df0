// The panel under the canvas: problems, a preview, and all that a run reports.

import { call } from "../api.js";
import { chart } from "../lib/chart.js";
import { count, duration, h, put, rate } from "../lib/dom.js";
import { runLine } from "../lib/watch.js";
import { badge, button, empty, grid, loading, problemList, Tabs, table } from "../lib/widgets.js";

const COUNTS = /** @type {const} */ (["read", "written", "input", "output", "updated", "rejected"]);
const pane = (/** @type {Child} */ content) => h("div", { class: "pane" }, content);

export class Results {
  problems = pane(null);
  preview = pane(empty("eye", "Nothing previewed yet", "Select a step and press P to see its rows."));
  metrics = pane(empty("play", "Not run yet", "Counts and rates appear here and on the canvas."));
  rejected = pane(empty("check", "No failed rows"));
  log = h("div", { class: "log", tabindex: 0 });
  status = h("div", { class: "row status" });
  /** @type {Progress | null} */
  progress = null;

  /** @param {boolean} isJob */
  constructor(isJob) {
    this.isJob = isJob;
    /** @type {Record<string, HTMLElement>} */
    const panels = {
      Problems: this.problems,
      Preview: this.preview,
      Metrics: this.metrics,
      "Failed rows": this.rejected,
      Log: this.log,
    };
    if (isJob) delete panels.Preview;
    this.tabs = new Tabs(panels, (name) => (name === "Failed rows" ? this.showRejected() : this.drawMetrics()));
    this.tabs.element.append(this.status);
  }

  /** @param {Problem[]} problems @param {(problem: Problem) => Child} action */
  showProblems(problems, action) {
    put(this.problems, problems.length ? problemList(problems, action) : empty("check", "No problems found"));
    this.tabs.note("Problems", problems.length ? count(problems.length) : "");
  }

  /** @param {Progress} progress */
  update(progress) {
    this.progress = progress;
    put(this.status, runLine(progress.summary));
    this.tabs.note("Failed rows", progress.summary.failed ? count(progress.summary.failed) : "");
    this.drawMetrics();
  }

  drawMetrics() {
    if (!this.progress || this.metrics.hidden) return;
    const { parts, summary } = this.progress;
    const numbers = (/** @type {Part} */ it) => [
      ...COUNTS.map((key) => count(it.lines[key])),
      duration(it.seconds),
      rate(it.rows, it.seconds),
    ];
    const rows = parts.map(([name, part]) => [name, badge(part.state), ...(this.isJob ? [] : numbers(part))]);
    const headings = this.isJob
      ? ["Entry", "State"]
      : ["Step", "State", "Read", "Written", "Input", "Output", "Updated", "Failed", "Took", "Rate"];
    const figure = summary.samples.length > 2 && h("figure", {}, chart(summary, 900, 90));
    put(this.metrics, h("div", {}, table(headings, rows, [2, 3, 4, 5, 6, 7, 8, 9])), figure);
  }

  /** @returns {Promise<void>} */
  showRejected(step = this.progress?.rejects[0]?.[0]) {
    this.tabs.reveal("Failed rows");
    return loading(this.rejected, async () => {
      const { progress } = this;
      const data =
        progress && step !== undefined && (await call("runs/rejected", { started: progress.summary.started, step }));
      if (!data) return empty("check", "No failed rows");
      const steps = progress.rejects.map(([name, number]) =>
        button(`${name} (${count(number)})`, null, () => this.showRejected(name), {
          "aria-pressed": String(name === step),
        }),
      );
      const part = data.count > data.rows.length && `The first ${data.rows.length} are shown.`;
      return [
        h("div", { class: "caption row" }, steps, part),
        grid({ ...data, fields: [{ name: "Cause", type: "" }, ...data.fields] }),
      ];
    });
  }
}
