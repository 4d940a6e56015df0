// What the mouse and the keyboard do on the canvas.

/** @import { Designer } from "./designer.js" */
import { snapped } from "./canvas.js";
import { arrow } from "./lines.js";
import { DRAGGED } from "./palette.js";

/** @type {Record<string, Point>} */
const NUDGES = {
  ArrowLeft: { x: -16, y: 0 },
  ArrowRight: { x: 16, y: 0 },
  ArrowUp: { x: 0, y: -16 },
  ArrowDown: { x: 0, y: 16 },
};

/** @param {Event} event @param {string} selector */
const closest = ({ target }, selector) => (target instanceof Element ? target.closest(selector) : null);
/** @param {Event} event */
const keyAt = (event) => closest(event, "[data-key]")?.getAttribute("data-key") ?? "";

/** @param {(event: PointerEvent) => unknown} move @param {(event: PointerEvent) => unknown} drop */
export function drag(move, drop = () => {}) {
  const ended = new AbortController();
  const end = (/** @type {PointerEvent} */ event) => {
    ended.abort();
    drop(event);
  };
  addEventListener("pointermove", move, { signal: ended.signal });
  addEventListener("pointerup", end, { signal: ended.signal });
  addEventListener("pointercancel", end, { signal: ended.signal });
}

/** @param {Designer} designer @param {PointerEvent} start */
function moveSelection({ canvas, model }, start) {
  const steps = canvas.selectedSteps().map((step) => ({ step, x: step.x, y: step.y }));
  const origin = canvas.pointOf(start);
  let hasMoved = false;
  const move = (/** @type {PointerEvent} */ event) => {
    hasMoved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > 4;
    if (!hasMoved) return;
    const now = canvas.pointOf(event);
    for (const { step, x, y } of steps)
      Object.assign(step, snapped({ x: x + now.x - origin.x, y: y + now.y - origin.y }));
    canvas.place(canvas.selection);
  };
  drag(move, () => {
    if (!hasMoved) return;
    for (const { step } of steps) model.move(step, step);
    model.commit();
  });
}

/** @param {Designer} designer @param {Step} from */
function drawHop(designer, from) {
  const { canvas } = designer;
  designer.startHop(from);
  drag(
    (event) => canvas.sketch.setAttribute("d", arrow(from, canvas.pointOf(event), [], 0).path),
    (event) => designer.endHop(canvas.steps.get(keyAt(event))?.step),
  );
}

/** @param {Designer} designer @param {PointerEvent} start */
function selectArea({ canvas }, start) {
  const a = canvas.pointOf(start);
  const move = (/** @type {PointerEvent} */ event) => {
    const b = canvas.pointOf(event);
    canvas.sketch.setAttribute("d", `M${a.x} ${a.y}H${b.x}V${b.y}H${a.x}z`);
    const inside = [...canvas.steps.values()].filter(
      ({ step: { x, y } }) => (x - a.x) * (x - b.x) <= 0 && (y - a.y) * (y - b.y) <= 0,
    );
    canvas.select(inside.map((it) => it.step.key));
  };
  drag(move, () => canvas.sketch.removeAttribute("d"));
}

/** @param {Designer} designer @param {PointerEvent} event */
function press(designer, event) {
  const { canvas } = designer;
  const key = keyAt(event);
  const step = canvas.steps.get(key)?.step;
  if (event.button === 2) return;
  if (designer.hopStart) return designer.endHop(step);
  if (step && closest(event, ".rejected")) return designer.results.showRejected(step.name);
  if (step && (closest(event, ".port") || event.shiftKey)) return drawHop(designer, step);
  if (key && (event.ctrlKey || event.metaKey)) {
    const others = [...canvas.selection].filter((it) => it !== key);
    return canvas.select(canvas.selection.has(key) ? others : [...others, key]);
  }
  if (!canvas.selection.has(key)) canvas.select([key]);
  if (key) return moveSelection(designer, event);
  if (event.shiftKey) return selectArea(designer, event);
  const { x, y } = canvas.view;
  drag((now) => canvas.look(x + now.clientX - event.clientX, y + now.clientY - event.clientY));
}

/** The action of a key, if it has one. @param {Designer} designer @param {KeyboardEvent} event */
function actionOf(designer, event) {
  const { canvas, model } = designer;
  const focused = canvas.steps.get(keyAt(event))?.step;
  const nudge = NUDGES[event.key];
  if (nudge) {
    return () => {
      if (!canvas.selection.size) return canvas.look(canvas.view.x - 3 * nudge.x, canvas.view.y - 3 * nudge.y);
      for (const step of canvas.selectedSteps()) model.move(step, { x: step.x + nudge.x, y: step.y + nudge.y });
      model.commit();
    };
  }
  /** @type {Record<string, (() => unknown) | undefined>} */
  const withControl = { a: () => canvas.select([...canvas.steps.keys()]), d: () => designer.duplicate() };
  /** @type {typeof withControl} */
  const alone = {
    enter: () =>
      designer.hopStart ? designer.endHop(focused) : focused ? designer.edit(focused) : designer.focusActions(),
    escape: () => (designer.hopStart ? designer.endHop(undefined) : canvas.select([])),
    delete: () => designer.remove(),
    backspace: () => designer.remove(),
    h: focused && (() => designer.startHop(focused)),
    p: focused && (() => designer.preview(focused)),
    f: () => canvas.fit(),
    "+": () => canvas.zoom(1.2),
    "-": () => canvas.zoom(1 / 1.2),
  };
  return (event.ctrlKey || event.metaKey ? withControl : alone)[event.key.toLowerCase()];
}

/** @param {Designer} designer */
export function listen(designer) {
  const { canvas, model } = designer;
  const { element } = canvas;
  element.addEventListener("pointerdown", (event) => press(designer, event));
  element.addEventListener("dblclick", (event) => {
    const step = canvas.steps.get(keyAt(event))?.step;
    if (step) designer.edit(step);
  });
  element.addEventListener("keydown", (event) => {
    const action = actionOf(designer, event);
    if (action) event.preventDefault();
    action?.();
  });
  element.addEventListener("keyup", (event) => {
    if (event.key !== "Tab" || !keyAt(event)) return;
    canvas.select([keyAt(event)]);
    const point = canvas.steps.get(keyAt(event))?.step ?? canvas.hops.get(keyAt(event))?.hop.to;
    if (point) canvas.reveal(point);
  });
  element.addEventListener("wheel", (event) => {
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) canvas.zoom(Math.exp(-event.deltaY / 400), canvas.pointOf(event));
    else canvas.look(canvas.view.x - event.deltaX, canvas.view.y - event.deltaY);
  });
  element.addEventListener(
    "dragover",
    (event) => event.dataTransfer?.types.includes(DRAGGED) && event.preventDefault(),
  );
  element.addEventListener("drop", (event) => {
    const type = model.types.find((it) => it.id === event.dataTransfer?.getData(DRAGGED));
    if (type) designer.add(type, canvas.pointOf(event));
  });
}
