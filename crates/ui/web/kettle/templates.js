// New files, steps and connections, with the elements that Kettle looks for in each.

import { append, ensure, leaves, pathsOf, setText, tagOf } from "./tree.js";

/** Gives each setting the value that it starts with. @param {Tag} tag @param {Shape} shape */
export function initialised(tag, shape) {
  for (const setting of leaves(shape)) {
    const { flag, path } = pathsOf(setting);
    if (flag) setText(tag, flag, "N");
    if (setting.kind === "list") ensure(tag, path.replace(/[^/]*$/, ""));
    else if (setting.kind === "zipped") ensure(tag, path);
    else if (setting.kind === "condition")
      append(ensure(tag, path.replace(/[^/]*$/, "")), newCondition(path.replace(/.*\//, "")));
    else setText(tag, path, setting.initial || blank(setting));
  }
  return tag;
}

/** @param {Shape} shape */
function blank(shape) {
  if (shape.kind === "flag") return shape.of[1];
  if (shape.kind === "choice") return shape.of[0];
  return shape.kind === "number" ? "0" : "";
}

export const newCondition = (name = "condition") =>
  tagOf(name, { negated: "N", leftvalue: "", function: "=", rightvalue: "" });

/** @param {StepType} type @param {string} name @param {Point} at */
export function newStep(type, name, { x, y }) {
  const head = { name, type: type.id, description: "", distribute: "Y", copies: 1, "partitioning/method": "none" };
  const tag = initialised(tagOf("step", head), type.shape);
  append(tag, tagOf("GUI", { xloc: x, yloc: y, draw: "Y" }));
  return tag;
}

/** @param {string} type @param {string} name @param {Point} at */
const entry = (type, name, { x, y }) =>
  tagOf("entry", { name, description: "", type, parallel: "N", draw: "Y", nr: 0, xloc: x, yloc: y });

/** @param {StepType} type @param {string} name @param {Point} at */
export const newEntry = (type, name, at) => initialised(entry(type.id, name, at), type.shape);

/** @param {Group} shape @param {string} name */
export function newConnection(shape, name) {
  const tag = initialised({ name: "connection" }, shape);
  setText(tag, "name", name);
  for (const code of ["SUPPORTS_BOOLEAN_DATA_TYPE", "SUPPORTS_TIMESTAMP_DATA_TYPE", "PRESERVE_RESERVED_WORD_CASE"]) {
    append(ensure(tag, "attributes"), tagOf("attribute", { code, attribute: "Y" }));
  }
  return tag;
}

/** @param {"transformation" | "job"} kind @param {string} name @returns {Tag} */
export function newFile(kind, name) {
  const about = { name, description: "", directory: "/", parameters: "" };
  if (kind === "job") {
    const job = tagOf("job", { ...about, slaveservers: "", entries: "", hops: "", notepads: "" });
    const start = append(ensure(job, "entries"), entry("SPECIAL", "Start", { x: 96, y: 128 }));
    for (const [path, text] of Object.entries({ start: "Y", dummy: "N", repeat: "N", schedulerType: "0" }))
      setText(start, path, text);
    return { name: "#document", children: [job] };
  }
  const lists = { log: "", dependencies: "", partitionschemas: "", slaveservers: "", clusterschemas: "" };
  const info = tagOf("info", { ...about, trans_type: "Normal", size_rowset: 10000, unique_connections: "N", ...lists });
  const rest = ["notepads", "order", "step_error_handling"].map((name) => ({ name }));
  return { name: "#document", children: [{ name: "transformation", children: [info, ...rest] }] };
}
