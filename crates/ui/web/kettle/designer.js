// The view of one transformation or job: toolbar, palette, canvas and results.

/** @import { Model } from "./model.js" */
import { call, problemsOf } from "../api.js";
import { debounced, h, put } from "../lib/dom.js";
import { confirmed, toast } from "../lib/overlay.js";
import { watch } from "../lib/watch.js";
import { button, empty, loading, tool } from "../lib/widgets.js";
import { actions } from "./actions.js";
import { Canvas, snapped } from "./canvas.js";
import { editConnections } from "./connections.js";
import { askPath, confirmRun, editSettings, editStep, previewOf } from "./dialogs.js";
import { drag, listen } from "./gestures.js";
import { palette } from "./palette.js";
import { Results } from "./results.js";

const SPACING = 176;

export class Designer {
  /** The step that a hop is being drawn from. @type {Step | undefined} */
  hopStart;
  /** The id of the run that is under way. */
  running = 0;
  wasShown = false;
  title = h("h1", { class: "grow" });
  actions = h("div", { class: "floating actions", role: "toolbar", "aria-label": "Selection" });

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.canvas = new Canvas(model, () => put(this.actions, actions(this)));
    this.results = new Results(model.isJob);
    this.palette = palette(model.types, `Search ${model.isJob ? "entries" : "steps"}`, (type) => this.add(type));
    this.hint = empty("flow", "An empty canvas", "Drag a step here from the palette, or press / and type its name.");
    this.buttons = {
      undo: tool("Undo", "undo", model.undo, "Ctrl+Z"),
      redo: tool("Redo", "redo", model.redo, "Ctrl+Y"),
      reload: tool("Reload from disk", "reload", () => this.reload()),
      run: button("Run", "play", () => this.run(), { class: "primary", title: "F9" }),
      stop: button("Stop", "stop", () => call("runs/stop", { started: this.running }), {
        class: "danger",
        hidden: true,
      }),
    };
    const work = h("div", { class: "work" }, this.stage(), this.divider(), this.results.tabs.element);
    this.element = h(
      "div",
      { class: "view" },
      this.toolbar(),
      h("div", { class: "designer" }, this.palette.element, work),
    );
    listen(this);
    addEventListener("keydown", (event) => this.onkeydown(event));
    const checkSoon = debounced(() => this.check());
    model.listeners.push(() => this.draw(), checkSoon);
    this.draw();
  }

  toolbar() {
    const { model, buttons } = this;
    const saveAs = () => askPath("Save as", "Save", model.path, model.isJob, (path) => model.save(path));
    return h(
      "header",
      { class: "bar" },
      this.title,
      [buttons.undo, buttons.redo, buttons.reload],
      tool("Settings and parameters", "settings", () => editSettings(model)),
      button("Connections", "database", () => editConnections(model)),
      button("Save as", null, saveAs),
      button("Save", "save", () => this.save(), { title: "Ctrl+S" }),
      [buttons.run, buttons.stop],
    );
  }

  stage() {
    const { canvas } = this;
    const zoom = [
      tool("Zoom out", "minus", () => canvas.zoom(1 / 1.2), "-"),
      tool("Zoom in", "add", () => canvas.zoom(1.2), "+"),
      tool("Fit", "fit", () => canvas.fit(), "F"),
    ];
    return h(
      "div",
      { class: "stage" },
      canvas.element,
      this.hint,
      this.actions,
      h("div", { class: "floating zoom" }, zoom),
    );
  }

  divider() {
    const panel = this.results.tabs.element;
    const resize = (/** @type {PointerEvent} */ event) =>
      panel.style.setProperty("height", `${innerHeight - event.clientY}px`);
    return h("div", { class: "divider", onpointerdown: () => drag(resize) });
  }

  isDirty() {
    return this.model.isDirty;
  }

  async shown() {
    this.canvas.focus();
    if (this.wasShown) return;
    this.wasShown = true;
    this.canvas.fit();
    this.check();
    const run = (await call("runs")).find((it) => it.state === "running" && it.subject === this.model.path);
    if (run) await this.follow(run.started);
  }

  draw() {
    const { model, buttons, canvas } = this;
    put(this.title, model.path, model.isDirty && h("small", {}, "not saved"));
    buttons.undo.disabled = !model.past.length;
    buttons.redo.disabled = !model.future.length;
    buttons.reload.disabled = !model.version;
    canvas.draw();
    this.hint.hidden = canvas.steps.size > 0;
  }

  async check() {
    const { model, canvas } = this;
    const state = model.current;
    const problems = await model.ask("kettle/check").catch(problemsOf);
    if (state !== model.current) return;
    canvas.problems = problems;
    canvas.mark();
    this.results.showProblems(problems, (problem) => {
      const key = canvas.blamed(problem)?.key;
      return key && button("Edit", null, () => this.edit(canvas.steps.get(key)?.step), { class: "link" });
    });
  }

  /** @param {KeyboardEvent} event */
  onkeydown(event) {
    if (!this.element.isConnected || document.querySelector("dialog")) return;
    const isTyping = event.target instanceof HTMLInputElement && event.target.type === "search";
    const key = `${event.ctrlKey || event.metaKey ? "^" : ""}${event.key.toLowerCase()}`;
    /** @type {Record<string, (() => unknown) | false>} */
    const keys = {
      "^s": () => this.save(),
      "^z": !isTyping && (event.shiftKey ? this.model.redo : this.model.undo),
      "^y": !isTyping && this.model.redo,
      "/": !isTyping && (() => this.palette.search.focus()),
      f9: !this.running && (() => this.run()),
    };
    const action = keys[key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  /** With no place given, the step follows the selected one, and gets a hop from it. @param {StepType} type @param {Point} [at] */
  add(type, at) {
    const { model, canvas } = this;
    const [before] = at || canvas.selection.size > 1 ? [] : canvas.selectedSteps();
    const place = snapped(at ?? (before ? { x: before.x + SPACING, y: before.y } : canvas.middle()));
    const isTaken = () => model.steps().some((it) => Math.abs(it.x - place.x) < 64 && Math.abs(it.y - place.y) < 64);
    while (!at && isTaken()) place.y += 112;
    const step = model.add(type, place);
    if (before) model.connect(before, step);
    model.commit();
    canvas.reveal(step);
    this.pick([step]);
  }

  /** @param {Step[]} steps */
  pick(steps) {
    this.canvas.select(steps.map((step) => step.key));
    this.canvas.focus();
  }

  /** @param {Step | undefined} step */
  async edit(step) {
    const name = step && (await editStep(this.model, step));
    this.pick(
      this.model
        .steps()
        .filter((it) => it.name === name)
        .slice(0, 1),
    );
  }

  duplicate() {
    const copies = this.canvas.selectedSteps().map((step) => this.model.duplicate(step));
    this.model.commit();
    this.pick(copies);
  }

  remove() {
    if (!this.canvas.selection.size) return;
    this.model.remove(this.canvas.selection);
    this.model.commit();
    this.canvas.focus();
    toast(["Deleted.", button("Undo", null, this.model.undo, { class: "link" })], 5);
  }

  /** @param {Step} from */
  startHop(from) {
    this.hopStart = from;
    this.pick([from]);
  }

  /** @param {Step | undefined} to */
  endHop(to) {
    if (this.hopStart && to) this.model.connect(this.hopStart, to);
    this.hopStart = undefined;
    this.canvas.sketch.removeAttribute("d");
    this.model.commit();
    this.pick(to ? [to] : []);
  }

  focusActions() {
    this.actions.querySelector("select")?.focus();
  }

  /** @param {Step} step */
  preview(step) {
    if (this.model.isJob) return;
    this.results.tabs.show("Preview");
    loading(this.results.preview, () => previewOf(this.model, step.name));
  }

  async save() {
    await this.model.save();
    toast(`Saved ${this.model.path}.`);
  }

  async reload() {
    if (!this.model.isDirty || (await confirmed("Reload from disk?", "Your changes are not saved.", "Reload")))
      await this.model.reload();
  }

  async run() {
    if (await confirmRun(this.model)) await this.follow(await this.model.ask("kettle/run"));
  }

  /** @param {number} started */
  async follow(started) {
    const { results, canvas } = this;
    const setRunning = (/** @type {number} */ id) => {
      this.running = id;
      this.buttons.run.hidden = id !== 0;
      this.buttons.stop.hidden = id === 0;
    };
    const order = new Map(this.model.namesInFlow().map((name, at) => [name, at]));
    const update = (/** @type {Progress} */ progress) => {
      progress.parts.sort(([a], [b]) => (order.get(a.split("/")[0]) ?? 0) - (order.get(b.split("/")[0]) ?? 0));
      canvas.progress = progress;
      canvas.mark();
      results.update(progress);
    };
    setRunning(started);
    results.tabs.show("Metrics");
    const { summary } = await watch(started, results.log, update).finally(() => setRunning(0));
    if (summary.state === "failed") results.tabs.show("Log");
  }
}
