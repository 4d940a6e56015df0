// Makes a form from the description of a step's options. Each control edits the tree as it is used.

/** @import { Model } from "./model.js" */
import { h, put } from "../lib/dom.js";
import { button, labelled, select, tool } from "../lib/widgets.js";
import { listEditor } from "./lists.js";
import { newCondition } from "./templates.js";
import { all, append, ensure, find, isOn, leaves, pathsOf, removeAll, same, setText, textAt } from "./tree.js";

const WITHHELD = /__withheld_\d+__/;
const PRIMARY_TERMS = ["negated", "leftvalue", "function", "rightvalue", "value/text", "value/type", "value/mask"];
const CONSTANT = { name: "constant", type: "String", length: "-1", precision: "-1" };
let suggestionLists = 0;

export class Form {
  /** @type {Promise<Answers["kettle/inputs"]> | undefined} */
  #inputs;
  suggestions = h("datalist", { id: `fields-${suggestionLists++}` });
  element = h("div");

  /** @param {Model} model @param {Tag} tag @param {Shape} shape */
  constructor(model, tag, shape) {
    this.model = model;
    this.tag = tag;
    this.shape = shape;
    /** The name by which the file's hops know the step. */
    this.name = textAt(tag, "name");
    this.draw();
  }

  draw() {
    put(this.element, this.settings(this.tag, this.shape), this.suggestions);
  }

  /** The fields that reach the step. Finding them may connect to a database, so it waits for a need. */
  inputs() {
    this.#inputs ??= this.model.ask("kettle/inputs", { step: this.name }).catch((error) => {
      this.#inputs = undefined;
      throw error;
    });
    return this.#inputs;
  }

  /** The text of the first of the step's own settings with this label. @param {string} label */
  valueOf(label) {
    const setting = leaves(this.shape).find((it) => it.label === label);
    return setting ? textAt(this.tag, pathsOf(setting).path) || setting.default : "";
  }

  /** @param {string} label @param {string} text */
  setValue(label, text) {
    const setting = leaves(this.shape).find((it) => it.label === label);
    if (setting) setText(this.tag, pathsOf(setting).path, text);
  }

  /** @param {Tag} tag @param {Shape} shape */
  settings(tag, shape) {
    const grid = (/** @type {Setting[]} */ settings) =>
      h(
        "div",
        { class: "form" },
        settings.map((it) => this.setting(tag, it)),
      );
    const inside = (/** @type {string | undefined} */ aside) => leaves(shape).filter((it) => it.aside === aside);
    const element = grid(inside(undefined));
    for (const aside of new Set(leaves(shape).flatMap((it) => it.aside ?? []))) {
      const open = inside(aside).some((it) => textAt(tag, pathsOf(it).path));
      element.append(h("details", { class: "full", open }, h("summary", {}, aside), grid(inside(aside))));
    }
    return element;
  }

  /** @param {Tag} tag @param {Setting} setting @returns {HTMLElement | null} */
  setting(tag, setting) {
    const { flag, path } = pathsOf(setting);
    if (setting.kind === "unsupported") return this.unsupported(tag, setting);
    if (setting.kind === "list" || setting.kind === "zipped") return listEditor(this, tag, setting);
    if (setting.kind === "condition")
      return h("fieldset", { class: "full" }, h("legend", {}, setting.label), this.condition(ensure(tag, path), true));
    const control = this.control(tag, setting);
    const element = labelled(setting.label, control);
    if (setting.kind === "code") element.classList.add("full");
    if (setting.kind === "text" && /^(File|Folder|URL)( name)?$/.test(setting.label)) element.classList.add("double");
    if (!flag) return element;
    control.disabled = !isOn(textAt(tag, flag));
    const toggle = this.toggle(tag, setting, (on) => {
      control.disabled = !on;
    });
    return h("div", { class: "optional" }, toggle, element);
  }

  /** The checkbox of a setting that counts only if a flag is on. @param {Tag} tag @param {Setting} setting @param {(on: boolean) => unknown} changed */
  toggle(tag, setting, changed) {
    const { flag } = pathsOf(setting);
    const box = h("input", {
      type: "checkbox",
      checked: isOn(textAt(tag, flag)),
      "aria-label": `Use: ${setting.label}`,
    });
    box.addEventListener("change", () => {
      setText(tag, flag, box.checked ? "Y" : "N");
      changed(box.checked);
    });
    return box;
  }

  /** Shown only while it is set, with the way to turn it off. @param {Tag} tag @param {Setting} setting */
  unsupported(tag, setting) {
    const found = find(tag, pathsOf(setting).path);
    if (!found || (!found.children?.length && /^(|n|no|false|none|0|-1|encrypted)$/i.test((found.text ?? "").trim())))
      return null;
    const clear = () => {
      Object.assign(found, { text: "", children: [] });
      element.remove();
    };
    const element = h(
      "div",
      { class: "row full warning" },
      `“${setting.label}” is set, and is not supported.`,
      button("Turn it off", null, clear),
    );
    return element;
  }

  /** @param {Tag} tag @param {Setting} setting @param {() => unknown} changed */
  control(tag, setting, changed = () => {}) {
    const { path } = pathsOf(setting);
    const text = textAt(tag, path);
    const write = (/** @type {string} */ text) => {
      setText(tag, path, text);
      changed();
    };
    if (setting.kind === "flag") {
      const box = h("input", { type: "checkbox", checked: isOn(text || setting.default) });
      box.addEventListener("change", () => write(setting.of[box.checked ? 0 : 1]));
      return box;
    }
    if (setting.kind === "choice") return choice(setting.of, text || setting.default || setting.of[0], write);
    if (setting.kind === "step")
      return choice(["", ...this.model.steps().flatMap((it) => (it.tag === this.tag ? [] : it.name))], text, write);
    if (setting.kind === "connection")
      return choice(["", ...all(this.model.top, "connection").map((it) => textAt(it, "name"))], text, write);
    if (setting.kind === "password") return password(text, write);
    // A length of -1 or -2 only says that there is none.
    const isUnset =
      setting.kind === "number" && setting.default.startsWith("-") && [setting.default, ""].includes(text);
    const props = {
      value: isUnset ? "" : text,
      placeholder: isUnset ? "" : setting.default,
      spellcheck: "false",
      autocomplete: "off",
    };
    const input =
      setting.kind === "code" || text.includes("\n")
        ? h("textarea", { ...props, rows: setting.kind === "code" ? 8 : 2 })
        : h("input", props);
    input.addEventListener("input", () => write(input.value));
    if (setting.kind === "field" && !this.model.isJob) {
      input.setAttribute("list", this.suggestions.id);
      input.addEventListener("focus", () => this.suggest());
    }
    return input;
  }

  /** A name can still be typed if the fields cannot be found. "Get fields" says why they cannot. */
  async suggest() {
    const { main, sides } = await this.inputs().catch(() => ({ main: [], sides: [] }));
    const options = [...main, ...sides].map((field) => h("option", { value: field.name }, field.type));
    if (!this.suggestions.childElementCount) put(this.suggestions, options);
  }

  /** A comparison, or several conditions. @param {Tag} tag @param {boolean} isFirst @returns {HTMLElement} */
  condition(tag, isFirst) {
    const element = h("div", { class: "condition" });
    const term = (/** @type {string} */ path) => {
      const setting = this.model.catalog.condition.of.find((it) => it.path === path);
      // Kettle reads a constant only if it has all of these.
      const changed = () => {
        if (!path.startsWith("value/")) return;
        setText(tag, "value/isnull", textAt(tag, "value/text") ? "N" : "Y");
        for (const [name, usual] of Object.entries(CONSTANT))
          setText(tag, `value/${name}`, textAt(tag, `value/${name}`) || usual);
      };
      const usual = path === "value/type" ? { default: CONSTANT.type } : {};
      return setting && labelled(setting.label, this.control(tag, { ...setting, ...usual }, changed));
    };
    const add = () => {
      if (!all(tag, "conditions/condition").length) {
        const own = (tag.children ?? []).filter((it) => it.name !== "operator");
        tag.children = [...all(tag, "operator"), { name: "negated", text: "N" }];
        append(ensure(tag, "conditions"), { name: "condition", children: own });
      }
      setText(append(ensure(tag, "conditions"), newCondition()), "operator", "AND");
      draw();
    };
    const part = (/** @type {Tag} */ inner, /** @type {number} */ at) => {
      const remove = () => {
        removeAll(tag, "conditions/condition", (it) => it === inner);
        draw();
      };
      return h(
        "div",
        { class: "part" },
        this.condition(inner, at === 0),
        tool("Remove the condition", "close", remove),
      );
    };
    const draw = () => {
      const parts = all(tag, "conditions/condition");
      const terms = [!isFirst && term("operator"), parts.length ? term("negated") : PRIMARY_TERMS.map(term)];
      put(element, h("div", { class: "terms" }, terms, tool("Add a condition", "add", add)), parts.map(part));
    };
    draw();
    return element;
  }
}

/** What a file has stays a choice, even if it is not one of ours. @param {string[]} words @param {string} text @param {(text: string) => unknown} write */
function choice(words, text, write) {
  const known = words.find((word) => same(word, text));
  const choices = known === undefined ? [...words, text] : words;
  return select(
    choices.map((word) => [word, word]),
    known ?? text,
    write,
  );
}

/** The page has only a mark for a stored password, and keeps it until another is typed. @param {string} text @param {(text: string) => unknown} write */
function password(text, write) {
  const isStored = WITHHELD.test(text);
  const value = isStored || text.trim() === "Encrypted" ? "" : text;
  const [type, placeholder] = [value.startsWith("${") ? "text" : "password", isStored && "Stored; type to replace"];
  const input = h("input", { type, value, placeholder, autocomplete: "new-password" });
  input.addEventListener("input", () => {
    input.placeholder = "";
    write(input.value);
  });
  return input;
}
