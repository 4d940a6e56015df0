// The searchable list of step types, and how each type looks.

/** @import { IconName } from "../lib/icons.js" */
import { h, matches, put } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { searchBox } from "../lib/widgets.js";

export const DRAGGED = "application/x-mig-step";

/** @type {Record<string, [IconName, string]>} */
const CATEGORIES = {
  Input: ["input", "blue"],
  Output: ["output", "green"],
  Transform: ["transform", "violet"],
  Flow: ["flow", "slate"],
  "Lookup and join": ["join", "teal"],
  Scripting: ["code", "amber"],
  "Job and mapping": ["job", "slate"],
  General: ["job", "blue"],
  Conditions: ["filter", "violet"],
  Files: ["file", "teal"],
  Messages: ["message", "slate"],
};

/** By a type's title. @type {[RegExp, IconName][]} */
const PICTURES = [
  [/^Start/, "play"],
  [/^Success/, "check"],
  [/^Abort/, "stop"],
  [/^Transformation/, "flow"],
  [/^Filter|validator|^Unique/, "filter"],
  [/^Table|^Database|^Insert|^Update|^Delete$|^Synchronize|bulk/, "database"],
  [/Excel|grid/, "table"],
  [/file (in|out)put/, "file"],
  [/log$/, "message"],
];

/** @param {StepType | undefined} type @returns {{ picture: IconName, hue: string }} */
export function lookOf(type) {
  const [usual, hue] = CATEGORIES[type?.category ?? ""] ?? ["unknown", "slate"];
  return { picture: PICTURES.find(([pattern]) => pattern.test(type?.title ?? ""))?.[1] ?? usual, hue };
}

/** @param {StepType | undefined} type */
export const tile = (type) => h("span", { class: `tile ${lookOf(type).hue}` }, icon(lookOf(type).picture));

/** @param {StepType[]} types @param {string} label @param {(type: StepType) => unknown} add */
export function palette(types, label, add) {
  const list = h("div", { class: "types" });
  const search = searchBox(label, { oninput: draw });
  const found = () => types.filter((type) => matches(`${type.title} ${type.id} ${type.category}`, search.value));

  /** @param {StepType} type */
  function item(type) {
    const ondragstart = (/** @type {DragEvent} */ event) => event.dataTransfer?.setData(DRAGGED, type.id);
    const props = {
      type: "button",
      draggable: "true",
      tabindex: -1,
      title: type.title,
      onclick: () => add(type),
      ondragstart,
    };
    return h("button", props, tile(type), h("span", {}, type.title));
  }

  function draw() {
    const items = found().map((type, at, all) => [
      type.category !== all[at - 1]?.category && h("small", {}, type.category),
      item(type),
    ]);
    put(list, items.length ? items : h("small", {}, "Nothing matches."));
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const stops = [search, ...list.querySelectorAll("button")];
    const at = stops.indexOf(/** @type {HTMLButtonElement} */ (event.target));
    if (event.key === "ArrowDown") stops[at + 1]?.focus();
    else if (event.key === "ArrowUp") stops[at - 1]?.focus();
    else if (event.key === "Enter" && at === 0 && search.value) {
      const best =
        found().find((type) => type.title.toLowerCase().startsWith(search.value.toLowerCase())) ?? found()[0];
      if (!best) return;
      search.value = "";
      draw();
      add(best);
    } else return;
    event.preventDefault();
  }

  draw();
  return { search, element: h("aside", { class: "palette", onkeydown }, search, list) };
}
