// The dialogs that edit a step, an error hop or the file itself, and the one before a run.

/** @import { Model } from "./model.js" */
import { h } from "../lib/dom.js";
import { confirmed, dialog } from "../lib/overlay.js";
import { button, empty, grid, labelled, loading } from "../lib/widgets.js";
import { browseTables } from "./connections.js";
import { Form } from "./form.js";
import { tile } from "./palette.js";
import { all, leaves, same, setText, textAt, valuesOfKind } from "./tree.js";

/** @param {string} path @param {string} label @param {Shape} shape @returns {Setting} */
const setting = (path, label, shape = { kind: "text" }, usual = "") => ({
  ...shape,
  path,
  label,
  default: usual,
  initial: "",
});
/** @param {Setting[]} of @returns {Group} */
const group = (...of) => ({ kind: "group", of });

/** @type {Shape} */
const FLAG = { kind: "flag", of: ["Y", "N"] };
const OF_EVERY_STEP = group(
  setting("copies", "Copies", { kind: "number" }, "1"),
  setting("distribute", "Deal rows out to the hops, instead of copying", FLAG, "Y"),
);
const OF_EVERY_ENTRY = group(setting("parallel", "Run the next entries side by side", FLAG));
const PARAMETER = group(
  setting("name", "Name"),
  setting("default_value", "Default"),
  setting("description", "Description"),
);

/**
 * A dialog whose forms edit the tree. All of it is one step of undo, or is dropped.
 * @param {Model} model @param {Parameters<typeof dialog>[0]} options
 */
export async function editing(model, options) {
  // Drawing a form may add empty elements, which alone are no change.
  const drawn = JSON.stringify(model.tree);
  const isChanged = () => JSON.stringify(model.tree) !== drawn;
  const mayCancel = async () =>
    !isChanged() || confirmed("Discard your changes?", "What you changed in this dialog is lost.", "Discard");
  if ((await dialog({ accept: "OK", size: "wide", mayCancel, ...options })) && isChanged()) model.commit();
  else model.restore();
}

/** @param {Model} model @param {string} step */
export async function previewOf(model, step) {
  const data = await model.ask("kettle/preview", { step });
  if (!data.fields.length) return empty("eye", `“${step}” gives no fields`, "Scripts do not run in a preview.");
  const amount = data.more
    ? `The first ${data.rows.length} rows`
    : `${data.rows.length} ${data.rows.length === 1 ? "row" : "rows"}`;
  return [h("p", { class: "caption" }, `${amount} of “${step}”`), grid(data)];
}

/** @param {Form} form */
async function chooseTable(form) {
  const connection = form.valueOf("Connection");
  if (!connection) throw new Error("Choose a connection first.");
  const chosen = await browseTables(form.model, connection, "Use this table");
  if (!chosen) return;
  const hasSql = form.valueOf("SQL").trim() !== "";
  if (hasSql && !(await confirmed("Replace the SQL?", `It becomes a query for all of ${chosen.name}.`, "Replace")))
    return;
  form.setValue("Schema", chosen.schema);
  form.setValue("Table", chosen.name);
  form.setValue("SQL", chosen.select);
  form.draw();
}

/** Returns the step's name after the edit. @param {Model} model @param {Step} step */
export async function editStep(model, step) {
  const name = h("input", { value: step.name, required: true, autocomplete: "off" });
  const shape = step.type?.shape ?? group();
  const form = new Form(model, step.tag, shape);
  const common = new Form(model, step.tag, model.isJob ? OF_EVERY_ENTRY : OF_EVERY_STEP);
  const hasTable = step.type?.id === "TableInput" || leaves(shape).some((it) => it.label === "Table");
  const preview = () => {
    const place = h("div", { class: "pane tall" });
    loading(place, () => previewOf(model, step.name));
    return dialog({ title: "Preview", body: place, size: "huge" });
  };
  const submit = () => {
    const isTaken = model.steps().some((it) => same(it.name, name.value) && !same(it.name, step.name));
    if (isTaken) throw new Error(`Another ${model.noun} is called “${name.value}”.`);
    setText(step.tag, "name", name.value);
    model.follow(step);
  };
  const unknown = `The type ${textAt(step.tag, "type")} is not supported. Its options are saved as they are.`;
  await editing(model, {
    title: [tile(step.type), step.type?.title ?? textAt(step.tag, "type")],
    body: [
      labelled("Name", name),
      step.type ? form.element : h("p", { class: "warning" }, unknown),
      h("details", {}, h("summary", {}, "Flow"), common.element),
    ],
    tools: [
      !model.isJob && button("Preview", "eye", preview),
      hasTable && button("Choose a table", "table", () => chooseTable(form)),
    ],
    submit,
  });
  return model.steps().some((it) => it.name === name.value) ? name.value : step.name;
}

/** @param {Model} model @param {Step} step */
export function editErrors(model, step) {
  const tag = model.errorsOf(step);
  return (
    tag &&
    editing(model, {
      title: `Failed rows of “${step.name}”`,
      body: new Form(model, tag, model.catalog.errorHop).element,
    })
  );
}

/** @param {Model} model */
export function editSettings(model) {
  const shape = group(
    setting("name", "Name"),
    setting("description", "Description"),
    ...(model.isJob ? [] : [setting("unique_connections", "Commit everything as one transaction", FLAG)]),
    setting("parameters/parameter", "Parameters", { kind: "list", of: PARAMETER }),
  );
  return editing(model, { title: "Settings", body: new Form(model, model.info, shape).element });
}

/** Asks for the parameters, and says whether to go ahead. @param {Model} model */
export async function confirmRun(model) {
  const given = new Map(model.parameters);
  const inputs = all(model.info, "parameters/parameter").map((tag) => {
    const [name, placeholder] = [textAt(tag, "name"), textAt(tag, "default_value")];
    return {
      name,
      input: h("input", { value: given.get(name) ?? "", placeholder, title: textAt(tag, "description") }),
    };
  });
  const used = model
    .steps()
    .flatMap((step) => (step.type ? valuesOfKind(step.tag, step.type.shape, "connection") : []));
  const connections = [...new Set(used.map((it) => it.tag.text))].join(", ");
  const text = `It runs as it stands here, and may change files and databases${connections && `: ${connections}`}.`;
  const body = [h("p", {}, text), inputs.map((it) => labelled(it.name, it.input))];
  const submit = () => {
    model.parameters = inputs.filter((it) => it.input.value).map((it) => [it.name, it.input.value]);
  };
  return dialog({ title: `Run ${model.path}`, body, accept: "Run", submit });
}

/** @param {string} title @param {string} accept @param {string} value @param {boolean} isJob @param {(path: string) => unknown} take */
export function askPath(title, accept, value, isJob, take) {
  const ending = isJob ? ".kjb" : ".ktr";
  const input = h("input", { value, required: true, placeholder: `folder/name${ending}`, autocomplete: "off" });
  const submit = () => take(input.value.trim() + (input.value.trim().toLowerCase().endsWith(ending) ? "" : ending));
  return dialog({ title, body: labelled("File name", input), accept, submit });
}
