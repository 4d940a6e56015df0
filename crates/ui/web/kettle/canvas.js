// Draws steps, hops and notes, with the problems and counts of each step.

/** @import { Model } from "./model.js" */
import { count, put, rate, roughly, s, shortened } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { arrow, HALF } from "./lines.js";
import { drawFailed, drawNote, drawState } from "./marks.js";
import { lookOf } from "./palette.js";
import { all, textAt } from "./tree.js";

const GRID = 16;
/** @type {Partial<Record<HopKind, string>>} */
const HOP_LABELS = { error: "failed rows", success: "on success", failure: "on failure" };

/** @param {Point} point */
export const snapped = ({ x, y }) => ({ x: Math.round(x / GRID) * GRID, y: Math.round(y / GRID) * GRID });

export class Canvas {
  /** The keys of steps and hops. @type {Set<string>} */
  selection = new Set();
  /** @type {Map<string, { step: Step, element: SVGGElement, marks: SVGGElement, look: string }>} */
  steps = new Map();
  /** @type {Map<string, { hop: Hop, element: SVGGElement, look: string }>} */
  hops = new Map();
  /** @type {Problem[]} */
  problems = [];
  /** @type {Progress | null} */
  progress = null;
  view = { x: 0, y: 0, zoom: 1 };

  /** @param {Model} model @param {() => unknown} onselect */
  constructor(model, onselect) {
    this.model = model;
    this.onselect = onselect;
    this.layers = { notes: s("g"), hops: s("g"), steps: s("g") };
    this.drawing = s("g", {}, Object.values(this.layers));
    this.sketch = s("path", { class: "sketch" });
    this.world = s("g", {}, this.drawing, this.sketch);
    this.element = s("svg", { class: "canvas", tabindex: 0, role: "application", "aria-label": "Canvas" }, this.world);
  }

  /** What looks as it did keeps its element, so that an edit of a large file is quick. */
  draw() {
    const hadFocus = this.drawing.contains(document.activeElement);
    const steps = this.model.steps();
    this.steps = new Map(steps.map((step) => [step.key, this.drawStep(step)]));
    this.hops = new Map(this.model.hops(steps).map((hop) => [hop.key, this.drawHop(hop)]));
    put(this.layers.notes, all(this.model.top, "notepads/notepad").map(drawNote));
    fill(this.layers.hops, [...this.hops.values()]);
    fill(this.layers.steps, [...this.steps.values()]);
    this.place(new Set(this.steps.keys()));
    this.mark();
    this.select([...this.selection]);
    if (hadFocus) this.focus();
  }

  /** @param {Step} step */
  drawStep(step) {
    const [known, look] = [this.steps.get(step.key), `${step.name}\n${textAt(step.tag, "type")}`];
    if (known?.look === look) return { ...known, step };
    const { picture, hue } = lookOf(step.type);
    const marks = s("g");
    const element = s(
      "g",
      { class: `step ${hue}`, tabindex: 0, role: "button", "aria-label": step.name, "data-key": step.key },
      s("title", {}, `${step.name}\n${step.type?.title ?? `${textAt(step.tag, "type")} (not supported)`}`),
      s("rect", { class: "ring", x: -HALF - 4, y: -HALF - 4, width: 2 * HALF + 8, height: 2 * HALF + 8, rx: 15 }),
      s("rect", { class: "box", x: -HALF, y: -HALF, width: 2 * HALF, height: 2 * HALF, rx: 11 }),
      icon(picture, { x: -12, y: -12, width: 24, height: 24 }),
      s("text", { y: HALF + 19 }, shortened(step.name, 22)),
      s("circle", { class: "port", cx: HALF + 2, r: 6 }, s("title", {}, "Drag to draw a hop")),
      marks,
    );
    return { step, element, marks, look };
  }

  /** @param {Hop} hop */
  drawHop(hop) {
    const { key, from, to, kind, enabled } = hop;
    const named = [
      ...this.model.references("step", to.name, [from]),
      ...this.model.references("step", from.name, [to]),
    ];
    const label = HOP_LABELS[kind] ?? shortened(named[0]?.label.toLowerCase().replace(/^send | to$/g, "") ?? "", 18);
    const props = { class: `hop ${kind} ${enabled ? "" : "off"}`, "aria-label": `Hop from ${from.name} to ${to.name}` };
    const [known, look] = [this.hops.get(key), JSON.stringify([props, label])];
    if (known?.look === look) return { ...known, hop };
    const parts = [s("path", { class: "reach" }), s("path", { class: "line" }), s("text", {}, label)];
    return { hop, look, element: s("g", { ...props, tabindex: 0, role: "button", "data-key": key }, parts) };
  }

  /** Puts these steps, and their hops, where they now are. @param {Set<string>} keys */
  place(keys) {
    const steps = [...this.steps.values()].map((it) => it.step);
    for (const { step, element } of this.steps.values()) change(element, "transform", `translate(${step.x} ${step.y})`);
    for (const { hop, element } of this.hops.values()) {
      if (!keys.has(hop.from.key) && !keys.has(hop.to.key)) continue;
      const [{ path, middle }, [reach, line, label]] = [arrow(hop.from, hop.to, steps), element.children];
      change(reach, "d", path);
      change(line, "d", path);
      change(label, "transform", `translate(${middle.x} ${middle.y - 6})`);
    }
  }

  /** The step that a problem is about. @param {Problem} problem */
  blamed({ message }) {
    return [...this.steps.values()].find(({ step }) => message.startsWith(`${step.name}: `))?.step;
  }

  /** Shows each step's problems, and how far it is in the run. */
  mark() {
    const [parts, rejects] = [new Map(this.progress?.parts), new Map(this.progress?.rejects)];
    const isLive = this.progress?.summary.state === "running";
    this.element.classList.toggle("live", isLive && !this.model.isJob);
    for (const { step, marks } of this.steps.values()) {
      const [part, failed] = [parts.get(step.name), rejects.get(step.name)];
      const problem = this.problems.find((it) => it.message.startsWith(`${step.name}: `));
      const state = problem?.level === "error" ? "error" : (part?.state ?? problem?.level);
      const counts = part && !this.model.isJob ? `${roughly(part.rows, "row")} · ${rate(part.rows, part.seconds)}` : "";
      const summary = JSON.stringify([state, problem?.message, counts, failed]);
      if (marks.dataset.shown === summary) continue;
      marks.dataset.shown = summary;
      put(
        marks,
        state && drawState(state, problem?.message ?? state),
        counts && s("text", { class: "counts", y: HALF + 34 }, counts),
        failed !== undefined && drawFailed(`${count(failed)} failed`),
      );
    }
  }

  /** @param {string[]} keys */
  select(keys) {
    this.selection = new Set(keys.filter((key) => this.steps.has(key) || this.hops.has(key)));
    for (const [key, { element }] of [...this.steps, ...this.hops])
      element.classList.toggle("selected", this.selection.has(key));
    this.onselect();
  }

  selectedSteps() {
    return [...this.selection].flatMap((key) => this.steps.get(key)?.step ?? []);
  }

  focus() {
    const [key] = this.selection;
    ((this.steps.get(key) ?? this.hops.get(key))?.element ?? this.element).focus({ preventScroll: true });
  }

  /** Where the pointer is in the drawing. @param {{ clientX: number, clientY: number }} event */
  pointOf({ clientX, clientY }) {
    const [{ left, top }, { x, y, zoom }] = [this.element.getBoundingClientRect(), this.view];
    return { x: (clientX - left - x) / zoom, y: (clientY - top - y) / zoom };
  }

  /** @param {number} x @param {number} y */
  look(x, y, zoom = this.view.zoom) {
    this.view = { x, y, zoom };
    this.world.setAttribute("transform", `translate(${x} ${y}) scale(${zoom})`);
  }

  /** The middle of what can be seen. */
  middle() {
    const { left, top, width, height } = this.element.getBoundingClientRect();
    return this.pointOf({ clientX: left + width / 2, clientY: top + height / 2 });
  }

  /** @param {number} factor */
  zoom(factor, around = this.middle()) {
    const { x, y, zoom } = this.view;
    const next = Math.min(2.5, Math.max(0.1, zoom * factor));
    this.look(x + around.x * (zoom - next), y + around.y * (zoom - next), next);
  }

  fit() {
    if (!this.steps.size) return;
    const [box, { width, height }] = [this.drawing.getBBox(), this.element.getBoundingClientRect()];
    const zoom = Math.max(0.1, Math.min(1.15, (width - 80) / box.width, (height - 110) / box.height));
    this.look(width / 2 - (box.x + box.width / 2) * zoom, height / 2 + 12 - (box.y + box.height / 2) * zoom, zoom);
  }

  /** Scrolls just enough to show a point. @param {Point} point */
  reveal(point) {
    const [{ width, height }, { x, y, zoom }] = [this.element.getBoundingClientRect(), this.view];
    const shift = (/** @type {number} */ at, /** @type {number} */ size) =>
      Math.max(70 - at, 0) + Math.min(size - 70 - at, 0);
    this.look(x + shift(point.x * zoom + x, width), y + shift(point.y * zoom + y, height));
  }
}

/** Setting an attribute to what it is would still cost a layout. @param {Element} element @param {string} name @param {string} value */
function change(element, name, value) {
  if (element.getAttribute(name) !== value) element.setAttribute(name, value);
}

/** Makes these a layer's children, and leaves alone those that are in their place. @param {Element} layer @param {{ element: Element }[]} items */
function fill(layer, items) {
  const wanted = new Set(items.map((it) => it.element));
  for (const child of [...layer.children]) if (!wanted.has(child)) child.remove();
  let next = layer.firstElementChild;
  for (const element of wanted) {
    if (element === next) next = next.nextElementSibling;
    else layer.insertBefore(element, next);
  }
}
