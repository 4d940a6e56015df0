// Import, rollback, stop and reset, and the strip that shows the latest run.

import { call } from "../api.js";
import { counted, h, put } from "../lib/dom.js";
import { confirmed, dialog, toast } from "../lib/overlay.js";
import { runLine, runTitle, watch } from "../lib/watch.js";
import { badge, button, labelled, tool } from "../lib/widgets.js";

/** @param {Status} status @returns {[text: string, tone: string]} */
export function standing({ activity, problems, failed, imported, unprocessed, lastImported }) {
  if (activity !== "Idle") return [activity, "running"];
  if (problems.length) return ["Cannot run", "failed"];
  if (failed) return ["Rows failed", "warning"];
  if (!imported && (unprocessed !== 0 || !lastImported)) return ["Not imported", "idle"];
  return unprocessed ? ["Partly imported", "warning"] : ["Imported", "done"];
}

/** @param {Status} status */
export const standingBadge = (status) => badge(...standing(status));

export class Runner {
  element = h("section", { class: "card padded run", hidden: true, "aria-label": "Latest run" });
  watched = 0;

  /** @param {() => unknown} changed Is called when the status may have changed. */
  constructor(changed) {
    this.changed = changed;
  }

  /** @param {string[]} ids None for all. */
  async import(ids) {
    const [update, sync, dependencies] = [0, 1, 2].map(() => h("input", { type: "checkbox" }));
    const limit = h("input", { type: "number", min: 1, placeholder: "all" });
    const body = [
      labelled("Process imported rows again", update),
      labelled("Delete imported rows that the source no longer has", sync),
      ids.length > 0 && labelled("Import required migrations first", dependencies),
      labelled("Most rows", limit),
    ];
    if (!(await dialog({ title: `Import ${ids.join(", ") || "all migrations"}`, body, accept: "Import" }))) return;
    if (
      sync.checked &&
      !(await confirmed(
        "Delete rows?",
        "Imported rows that the source no longer has are deleted.",
        "Delete and import",
      ))
    )
      return;
    await this.start({
      ids,
      update: update.checked,
      sync: sync.checked,
      dependencies: dependencies.checked,
      limit: Number(limit.value) || null,
    });
  }

  /** @param {string[]} ids @param {number} rows */
  async rollback(ids, rows) {
    const text = `This deletes what the import created: up to ${counted(rows, "row")}. It cannot be undone.`;
    if (await confirmed(`Roll back ${ids.join(", ") || "all migrations"}?`, text, "Roll back"))
      await this.start({ ids, rollback: true });
  }

  /** @param {object} request */
  async start(request) {
    await this.follow(await call("migrations/run", request));
  }

  /** Shows a run that was started elsewhere in the page, if one is under way. */
  async resume() {
    const run = (await call("runs")).find((it) => it.state === "running" && it.action !== "run");
    if (run && run.started !== this.watched) await this.follow(run.started);
  }

  /** @param {number} started */
  async follow(started) {
    const [line, bar, log] = [h("div", { class: "row grow" }), h("progress"), h("div", { class: "log", tabindex: 0 })];
    const stop = button("Stop", "stop", () => call("runs/stop", { started }), { class: "danger" });
    const close = tool("Hide", "close", () => this.element.setAttribute("hidden", ""));
    put(this.element, h("div", { class: "row" }, line, stop, close), bar, log);
    this.element.hidden = false;
    this.watched = started;
    await watch(started, log, ({ summary, plan }) => {
      put(line, runTitle({ ...summary, subject: plan?.name ?? summary.subject }), runLine(summary));
      if (typeof plan?.share === "number") bar.value = plan.share;
      else bar.removeAttribute("value");
      stop.hidden = bar.hidden = summary.state !== "running";
      close.hidden = !stop.hidden;
    });
    await this.changed();
  }

  /** @param {Status} status @returns {Child} */
  buttons({ id, activity, imported }, isMain = false) {
    const stop = async () => {
      await call("migrations/stop", { id });
      toast(`${id} will stop after its batch.`);
      await this.changed();
    };
    const reset = async () => {
      if (!(await confirmed(`Reset ${id}?`, "Do this only if the run that marked it busy has died.", "Reset"))) return;
      await call("migrations/reset", { id });
      await this.changed();
    };
    if (activity !== "Idle") return [button("Stop", "stop", stop), button("Reset", null, reset)];
    return [
      button("Roll back", "undo", () => this.rollback([id], imported)),
      button("Import", "play", () => this.import([id]), { class: isMain && "primary" }),
    ];
  }
}
