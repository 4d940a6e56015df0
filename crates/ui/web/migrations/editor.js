// A migration's YAML, with its problems on their lines and the preview beside it.

import { call, problemsOf } from "../api.js";
import { debounced, h, put } from "../lib/dom.js";
import { confirmed, toast } from "../lib/overlay.js";
import { button, problemList, tool } from "../lib/widgets.js";
import { tracePanel } from "./trace.js";

/** @param {string} line */
function coloured(line) {
  if (line.trimStart().startsWith("#")) return h("span", { class: "muted" }, line);
  const [, indent, key, rest] = /^(\s*(?:- )?)([\w'"@/.-]+)(:(?: .*)?)$/.exec(line) ?? [];
  return key ? [indent, h("span", { class: "key" }, key), rest] : line;
}

/** @param {string} id */
export function editorPanel(id) {
  let file = { path: "", text: "", version: "" };
  /** @type {Problem[]} */
  let problems = [];
  // The text area is see-through, and lies over these lines.
  const lines = h("div", { class: "lines", "aria-hidden": "true" });
  const area = h("textarea", { "aria-label": "YAML", spellcheck: "false", wrap: "off", disabled: true });
  const [title, listed] = [h("span", { class: "grow path" }), h("div", { class: "listed" })];
  // A text area gives every line break as a line feed.
  const isDirty = () => area.value !== file.text.replace(/\r\n?/g, "\n");
  const text = () => (file.text.includes("\r\n") ? area.value.replaceAll("\n", "\r\n") : area.value);
  const preview = tracePanel(id, () => (isDirty() ? text() : undefined));

  function draw() {
    const drawLine = (/** @type {string} */ line, /** @type {number} */ at) => {
      const problem = problems.find((it) => it.place?.file === file.path && it.place.line === at + 1);
      return h(
        "div",
        { class: problem && `marked ${problem.level}` },
        coloured(line),
        problem && h("em", {}, problem.message),
      );
    };
    put(lines, area.value.split("\n").map(drawLine));
    put(title, isDirty() && h("strong", {}, "Not saved · "), file.path);
  }

  /** @param {Problem} problem */
  function jump({ place }) {
    if (place?.file !== file.path) return place && h("small", {}, `${place.file}:${place.line}`);
    const go = () => {
      const offset = area.value
        .split("\n", place.line - 1)
        .reduce((sum, line) => sum + line.length + 1, place.column - 1);
      area.focus();
      area.setSelectionRange(offset, offset);
      lines.children[place.line - 1]?.scrollIntoView({ block: "center" });
    };
    return button(`Line ${place.line}`, null, go, { class: "link" });
  }

  async function check() {
    const checked = text();
    const found = await call("migrations/check", { id, text: checked }).catch(problemsOf);
    if (checked !== text()) return;
    problems = found;
    put(listed, problemList(problems, jump));
    draw();
  }

  async function load() {
    file = await call("migrations/open", { id });
    Object.assign(area, { value: file.text, disabled: false });
    draw();
    await Promise.all([check(), preview.refresh()]);
  }

  async function save() {
    const saved = text();
    const { version } = await call("migrations/save", { id, text: saved, version: file.version });
    file = { ...file, text: saved, version };
    draw();
    toast(`Saved ${file.path}.`);
    await preview.refresh();
  }

  const reload = async () =>
    (!isDirty() || (await confirmed("Reload from disk?", "Your changes are not saved.", "Reload"))) && load();
  area.addEventListener("input", draw);
  area.addEventListener("input", debounced(check, 350));
  area.addEventListener("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey) || !["s", "Enter"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "s") save();
    else preview.refresh();
  });
  const strip = h(
    "div",
    { class: "strip" },
    title,
    tool("Reload from disk", "reload", reload),
    button("Save", "save", save, { title: "Ctrl+S" }),
  );
  const editor = h("div", { class: "column" }, strip, h("div", { class: "editor" }, h("div", {}, lines, area)), listed);
  const shown = () => isDirty() || load().catch((error) => put(listed, problemList(problemsOf(error))));
  return { isDirty, shown, element: h("div", { class: "halves" }, editor, preview.element) };
}
