// An open transformation or job: its steps and hops, each change to them, and undo.

import { call } from "../api.js";
import { initialised, newEntry, newStep } from "./templates.js";
import { all, append, ensure, find, removeAll, same, setText, tagOf, textAt, valuesOfKind } from "./tree.js";

const MOST_UNDOS = 200;
const ERROR_HOPS = "step_error_handling/error";
/** What differs between the drawings of one job entry. */
const DRAWING = ["nr", "xloc", "yloc", "draw", "parallel"];

/** An entry that is drawn twice has one name and two numbers. @param {string} name @param {string} number */
const keyOf = (name, number) => `${Number(number) || 0} ${name.toLowerCase()}`;

export class Model {
  /** @type {(() => unknown)[]} */
  listeners = [];
  /** @type {string[]} */
  past = [];
  /** @type {string[]} */
  future = [];
  /** The values that were last given for a run. @type {[string, string][]} */
  parameters = [];

  /** @param {Catalog} catalog @param {string} path @param {Tag} tree @param {string | null} version */
  constructor(catalog, path, tree, version) {
    this.catalog = catalog;
    this.path = path;
    this.tree = tree;
    this.version = version;
    this.current = JSON.stringify(tree);
    this.saved = version ? this.current : "";
    this.isJob = !find(tree, "transformation");
    this.types = this.isJob ? catalog.entries : catalog.steps;
    this.noun = this.isJob ? "entry" : "step";
    this.paths = this.isJob
      ? { steps: "entries/entry", hops: "hops/hop", x: "xloc", y: "yloc" }
      : { steps: "step", hops: "order/hop", x: "GUI/xloc", y: "GUI/yloc" };
  }

  get top() {
    return ensure(this.tree, this.isJob ? "job" : "transformation");
  }

  /** The element with its name and parameters. */
  get info() {
    return find(this.top, "info") ?? this.top;
  }

  get isDirty() {
    return this.current !== this.saved;
  }

  /** Whether an edit that is under way has changed anything. */
  get hasPendingChanges() {
    return JSON.stringify(this.tree) !== this.current;
  }

  /** Asks the server about the file as it stands. @template {keyof Answers} K @param {K} name */
  ask(name, more = {}) {
    return call(name, { path: this.path, tree: this.tree, parameters: this.parameters, ...more });
  }

  /** @param {Tag} tag */
  typeOf(tag) {
    const id = textAt(tag, "type");
    return this.types.find((type) => same(type.id, id));
  }

  /** @returns {Step[]} */
  steps() {
    return all(this.top, this.paths.steps).map((tag) => {
      const [x, y] = [this.paths.x, this.paths.y].map((path) => Number(textAt(tag, path)) || 0);
      const name = textAt(tag, "name");
      return { key: keyOf(name, this.isJob ? textAt(tag, "nr") : ""), name, tag, x, y, type: this.typeOf(tag) };
    });
  }

  /** @returns {Hop[]} */
  hops(steps = this.steps()) {
    const byKey = new Map(steps.map((step) => [step.key, step]));
    return all(this.top, this.paths.hops).flatMap((tag) => {
      const [from, to] = ["from", "to"].map((end) => byKey.get(keyOf(textAt(tag, end), textAt(tag, `${end}_nr`))));
      if (!from || !to) return [];
      return [
        {
          key: `hop ${from.key}\n${to.key}`,
          tag,
          from,
          to,
          kind: this.kindOf(tag, from, to),
          enabled: textAt(tag, "enabled") !== "N",
        },
      ];
    });
  }

  /** @param {Tag} tag @param {Step} from @param {Step} to @returns {HopKind} */
  kindOf(tag, from, to) {
    if (this.isJob) {
      if (textAt(tag, "unconditional") === "Y" || textAt(from.tag, "start") === "Y") return "always";
      return textAt(tag, "evaluation") === "N" ? "failure" : "success";
    }
    const errors = this.errorsOf(from);
    return errors && same(textAt(errors, "target_step"), to.name) && textAt(errors, "is_enabled") === "Y"
      ? "error"
      : "main";
  }

  /** The names of the steps, each after the one that first leads to it. */
  namesInFlow() {
    const [steps, hops] = [this.steps(), this.hops()];
    const names = new Set(
      steps.filter((step) => !hops.some((hop) => hop.to.key === step.key)).map((step) => step.name),
    );
    for (const name of names) for (const hop of hops) if (hop.from.name === name) names.add(hop.to.name);
    return [...names];
  }

  /** What a step does with the rows that fail. @param {Step} step */
  errorsOf(step) {
    return all(this.top, ERROR_HOPS).find((it) => same(textAt(it, "source_step"), step.name));
  }

  /** The places where steps name a step or a connection. @param {"step" | "connection"} kind @param {string} name */
  references(kind, name, steps = this.steps()) {
    const values = steps.flatMap((step) => (step.type ? valuesOfKind(step.tag, step.type.shape, kind) : []));
    return values.filter((it) => same(it.tag.text ?? "", name));
  }

  /** Ends an edit, which can then be undone. */
  commit() {
    if (!this.hasPendingChanges) return;
    this.past = [...this.past.slice(-MOST_UNDOS), this.current];
    this.future = [];
    this.current = JSON.stringify(this.tree);
    this.notify();
  }

  /** Goes back to a state, or drops an edit that is under way. */
  restore(state = this.current) {
    this.current = state;
    this.tree = JSON.parse(state);
    this.notify();
  }

  notify() {
    for (const listener of this.listeners) listener();
  }

  /** @param {string[]} from @param {string[]} to */
  travel(from, to) {
    const state = from.pop();
    if (state === undefined) return;
    to.push(this.current);
    this.restore(state);
  }

  undo = () => this.travel(this.past, this.future);
  redo = () => this.travel(this.future, this.past);

  async save(path = this.path) {
    const state = this.current;
    const { version } = await this.ask("kettle/save", { path, version: path === this.path ? this.version : null });
    Object.assign(this, { path, version, saved: state });
    this.notify();
  }

  async reload() {
    const { tree, version } = await call("kettle/open", { path: this.path });
    Object.assign(this, { tree, version, saved: JSON.stringify(tree) });
    this.commit();
    this.notify();
  }

  /** @param {string} base */
  freeName(base, taken = this.steps().map((step) => step.name)) {
    let name = base;
    for (let number = 2; taken.some((it) => same(it, name)); number++) name = `${base} ${number}`;
    return name;
  }

  /** @param {Tag} tag */
  insert(tag) {
    append(this.isJob ? ensure(this.top, "entries") : this.top, tag, "step_error_handling");
    return /** @type {Step} */ (this.steps().find((step) => step.tag === tag));
  }

  /** @param {StepType} type @param {Point} at */
  add(type, at) {
    return this.insert((this.isJob ? newEntry : newStep)(type, this.freeName(type.title), at));
  }

  /** @param {Step} step */
  duplicate(step) {
    const tag = structuredClone(step.tag);
    setText(tag, "name", this.freeName(step.name));
    if (this.isJob) setText(tag, "nr", 0);
    this.move({ ...step, tag }, { x: step.x + 48, y: step.y + 96 });
    return this.insert(tag);
  }

  /** @param {Step} step @param {Point} to */
  move({ tag }, { x, y }) {
    setText(tag, this.paths.x, x);
    setText(tag, this.paths.y, y);
  }

  /** Has all that refers to a step follow its new name and options. @param {Step} step As it was before. */
  follow(step) {
    const name = textAt(step.tag, "name");
    const hops = all(this.top, this.paths.hops).flatMap((hop) => [find(hop, "from"), find(hop, "to")]);
    const errors = all(this.top, ERROR_HOPS).flatMap((it) => [find(it, "source_step"), find(it, "target_step")]);
    for (const tag of [...hops, ...errors, ...this.references("step", step.name).map((it) => it.tag)]) {
      if (tag && name !== step.name && same(tag.text ?? "", step.name)) tag.text = name;
    }
    const part = (/** @type {Tag} */ tag, /** @type {boolean} */ isDrawing) =>
      (tag.children ?? []).filter((it) => DRAWING.includes(it.name) === isDrawing);
    for (const twin of this.steps().filter((it) => this.isJob && it.tag !== step.tag && same(it.name, step.name))) {
      twin.tag.children = [...structuredClone(part(step.tag, false)), ...part(twin.tag, true)];
    }
  }

  /** @param {Step} from @param {Step} to */
  connect(from, to) {
    if (from.key === to.key || this.hops().some((hop) => hop.from.key === from.key && hop.to.key === to.key)) return;
    const number = (/** @type {Step} */ step) => textAt(step.tag, "nr") || 0;
    const unconditional = textAt(from.tag, "start") === "Y" ? "Y" : "N";
    const ofJob = { from_nr: number(from), to_nr: number(to), evaluation: "Y", unconditional };
    const hop = tagOf("hop", { from: from.name, to: to.name, enabled: "Y", ...(this.isJob ? ofJob : {}) });
    append(ensure(this.top, this.isJob ? "hops" : "order"), hop);
  }

  /** @param {Hop} hop @param {HopKind} kind */
  setKind(hop, kind) {
    if (this.isJob) {
      setText(hop.tag, "unconditional", kind === "always" ? "Y" : "N");
      setText(hop.tag, "evaluation", kind === "failure" ? "N" : "Y");
      return;
    }
    const made = () => initialised(tagOf("error", { source_step: hop.from.name }), this.catalog.errorHop);
    const errors = this.errorsOf(hop.from) ?? append(ensure(this.top, "step_error_handling"), made());
    setText(errors, "target_step", kind === "error" ? hop.to.name : "");
    setText(errors, "is_enabled", kind === "error" ? "Y" : "N");
  }

  /** Removes steps and hops, with whatever names them. @param {Set<string>} keys */
  remove(keys) {
    const gone = this.steps().filter((step) => keys.has(step.key));
    for (const hop of this.hops().filter((it) => [it.key, it.from.key, it.to.key].some((key) => keys.has(key)))) {
      if (hop.kind === "error") this.setKind(hop, "main");
      for (const { tag } of this.references("step", hop.to.name, [hop.from])) tag.text = "";
      for (const { tag } of this.references("step", hop.from.name, [hop.to])) tag.text = "";
      removeAll(this.top, this.paths.hops, (tag) => tag === hop.tag);
    }
    removeAll(this.top, this.paths.steps, (tag) => gone.some((step) => step.tag === tag));
    removeAll(this.top, ERROR_HOPS, (tag) => gone.some((step) => same(step.name, textAt(tag, "source_step"))));
  }
}
