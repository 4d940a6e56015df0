// Small pieces that many views use.

/** @import { IconName } from "./icons.js" */
import { problemsOf } from "../api.js";
import { h, put } from "./dom.js";
import { icon } from "./icons.js";

/** @param {string} label @param {IconName | null} name @param {() => unknown} onclick @param {Props} props */
export const button = (label, name, onclick, props = {}) =>
  h("button", { type: "button", onclick: () => onclick(), ...props }, name && icon(name), label);

/** A button that shows only its icon. @param {string} label @param {IconName} name @param {() => unknown} onclick */
export const tool = (label, name, onclick, keys = "") =>
  button("", name, onclick, { class: "tool", "aria-label": label, title: keys ? `${label} (${keys})` : label });

/** @param {string} label @param {Props} props */
export const searchBox = (label, props = {}) =>
  h("input", { type: "search", placeholder: label, "aria-label": label, autocomplete: "off", ...props });

/** @param {string} label @param {HTMLElement} control */
export function labelled(label, control) {
  const isFlag = control instanceof HTMLInputElement && control.type === "checkbox";
  control.setAttribute("aria-label", label);
  const text = h("span", {}, label);
  return h("label", { class: isFlag ? "flag" : "labelled" }, isFlag ? [control, text] : [text, control]);
}

/** @param {[value: string, label: string][]} choices @param {string} value @param {(value: string) => unknown} choose */
export function select(choices, value, choose) {
  const options = choices.map(([value, label]) => h("option", { value }, label));
  const element = h("select", { value }, options);
  element.addEventListener("change", () => choose(element.value));
  return element;
}

/** @param {string} text @param {string} tone */
export const badge = (text, tone = text) => h("span", { class: `badge ${tone.toLowerCase()}` }, text);

/** @param {IconName} name @param {string} title @param {Child[]} more */
export const empty = (name, title, ...more) => h("div", { class: "empty" }, icon(name), h("strong", {}, title), more);

/** @param {Cell} value */
export const cell = (value) => (value === null ? h("span", { class: "null" }, "null") : value);

/** @param {Child[]} headings @param {Child[][]} rows @param {number[]} numeric Columns that align right. */
export function table(headings, rows, numeric = []) {
  /** @param {"th" | "td"} tag @param {Child[]} cells */
  const line = (tag, cells) =>
    h(
      "tr",
      {},
      cells.map((content, at) => h(tag, { class: numeric.includes(at) && "number" }, content)),
    );
  const body = rows.map((row) => line("td", row));
  return h("table", {}, h("thead", {}, line("th", headings)), h("tbody", {}, body));
}

/** Rows of data under their fields' names and types. @param {Rows} data */
export function grid({ fields, rows }) {
  const headings = fields.map((field) => [field.name, h("small", {}, field.type)]);
  const numeric = fields.flatMap((field, at) => (/^(Integer|Number|BigNumber)$/.test(field.type) ? [at] : []));
  const cells = rows.map((row) => row.map(cell));
  return h("div", { class: "grid", tabindex: 0 }, table(headings, cells, numeric));
}

/** @param {Problem[]} problems @param {(problem: Problem) => Child} action */
export function problemList(problems, action = () => null) {
  const item = (/** @type {Problem} */ problem) =>
    h(
      "li",
      { class: problem.level },
      icon("warning"),
      h("div", {}, problem.message, problem.hint && h("small", {}, problem.hint)),
      action(problem),
    );
  return h("ul", { class: "problems" }, problems.map(item));
}

/** @type {WeakMap<Element, unknown>} */
const latest = new WeakMap();

/**
 * Fills `place` with what `load` gives, or with why it failed. Of two loads, the later wins.
 * @param {HTMLElement} place @param {() => Promise<Child>} load
 */
export async function loading(place, load) {
  const turn = Symbol();
  latest.set(place, turn);
  place.setAttribute("aria-busy", "true");
  const content = await load().catch((error) => problemList(problemsOf(error)));
  if (latest.get(place) !== turn) return;
  place.removeAttribute("aria-busy");
  put(place, content);
}

/** @template {string} K */
export class Tabs {
  /** @param {Record<K, HTMLElement>} panels @param {(name: K) => unknown} onshow */
  constructor(panels, onshow = () => {}) {
    const names = /** @type {K[]} */ (Object.keys(panels));
    this.onshow = onshow;
    this.tabs = names.map((name, at) => {
      const onkeydown = (/** @type {KeyboardEvent} */ event) => {
        const next = this.tabs[at + (event.key === "ArrowRight" ? 1 : event.key === "ArrowLeft" ? -1 : NaN)];
        next?.tab.focus();
        next?.tab.click();
      };
      const note = h("span", { class: "note" });
      const tab = h("button", { type: "button", role: "tab", onclick: () => this.show(name), onkeydown }, name, note);
      panels[name].setAttribute("role", "tabpanel");
      return { name, tab, note, panel: panels[name] };
    });
    const buttons = this.tabs.map((it) => it.tab);
    this.bar = h("div", { role: "tablist" }, buttons);
    this.element = h("section", { class: "tabs" }, this.bar, Object.values(panels));
    this.current = names[0];
    this.reveal(names[0]);
  }

  /** @param {K} name */
  reveal(name) {
    this.current = name;
    for (const it of this.tabs) {
      it.panel.hidden = it.name !== name;
      it.tab.ariaSelected = String(it.name === name);
      it.tab.tabIndex = it.name === name ? 0 : -1;
    }
  }

  /** @param {K} name */
  show(name) {
    this.reveal(name);
    this.onshow(name);
  }

  /** Puts a count beside a tab's name. @param {K} name @param {string} text */
  note(name, text) {
    for (const it of this.tabs) if (it.name === name) it.note.textContent = text;
  }
}
