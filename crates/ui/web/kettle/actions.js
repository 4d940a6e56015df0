// The buttons that float over the canvas, for whatever is selected.

/** @import { Designer } from "./designer.js" */
import { counted, h } from "../lib/dom.js";
import { button, labelled, select, tool } from "../lib/widgets.js";
import { editErrors } from "./dialogs.js";
import { setText } from "./tree.js";

/** @type {[HopKind, string][]} */
const ROW_KINDS = [
  ["main", "Carries the rows"],
  ["error", "Carries the failed rows"],
];
/** @type {[HopKind, string][]} */
const JOB_KINDS = [
  ["always", "Followed always"],
  ["success", "Followed on success"],
  ["failure", "Followed on failure"],
];

/** @param {Designer} designer @param {Hop} hop @returns {Child} */
function forHop({ model, canvas }, hop) {
  const commit = () => {
    model.commit();
    canvas.focus();
  };
  const kind = select(model.isJob ? JOB_KINDS : ROW_KINDS, hop.kind, (kind) => {
    model.setKind(hop, /** @type {HopKind} */ (kind));
    commit();
  });
  kind.ariaLabel = "Kind of hop";
  const onchange = () => {
    setText(hop.tag, "enabled", hop.enabled ? "N" : "Y");
    commit();
  };
  return [
    kind,
    hop.kind === "error" && button("Error fields", "edit", () => editErrors(model, hop.from)),
    labelled("Enabled", h("input", { type: "checkbox", checked: hop.enabled, onchange })),
  ];
}

/** @param {Designer} designer @param {Step} step @returns {Child} */
const forStep = (designer, step) => [
  button("Edit", "edit", () => designer.edit(step), { title: "Enter" }),
  !designer.model.isJob && button("Preview", "eye", () => designer.preview(step), { title: "P" }),
  button("Hop", "hop", () => designer.startHop(step), { title: "H" }),
];

/** @param {Designer} designer @returns {Child} */
export function actions(designer) {
  const { canvas, hopStart } = designer;
  if (hopStart)
    return h("span", {}, `Where does the hop from “${hopStart.name}” lead? Point at it, or use Tab and Enter.`);
  if (!canvas.selection.size) return null;
  const [steps, hop] = [canvas.selectedSteps(), canvas.hops.get([...canvas.selection][0])?.hop];
  return [
    canvas.selection.size > 1
      ? h("span", {}, counted(canvas.selection.size, "item"))
      : hop
        ? forHop(designer, hop)
        : forStep(designer, steps[0]),
    steps.length > 0 && tool("Duplicate", "copy", () => designer.duplicate(), "Ctrl+D"),
    tool("Delete", "trash", () => designer.remove(), "Delete"),
  ];
}
