// What is drawn beside the steps: their states, their failed rows, and the file's notes.

import { s } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { HALF } from "./lines.js";
import { textAt } from "./tree.js";

/** @param {string} state @param {string} title */
export function drawState(state, title) {
  const picture = state === "done" ? "check" : state === "stopped" ? "minus" : state === "running" ? "play" : null;
  const content = picture ? icon(picture, { x: -5.5, y: -5.5, width: 11, height: 11 }) : s("text", { y: 4 }, "!");
  return s(
    "g",
    { class: `state ${state}`, transform: `translate(${HALF - 2} ${2 - HALF})` },
    s("title", {}, title),
    s("circle", { r: 8 }),
    content,
  );
}

/** @param {string} text */
export function drawFailed(text) {
  const width = text.length * 6.2 + 14;
  const pill = s("rect", { x: -width / 2, y: -HALF - 28, width, height: 18, rx: 9 });
  return s(
    "g",
    { class: "rejected" },
    s("title", {}, "Show the failed rows"),
    pill,
    s("text", { y: -HALF - 15 }, text),
  );
}

/** @param {Tag} tag */
export function drawNote(tag) {
  const [x, y] = ["xloc", "yloc"].map((path) => Number(textAt(tag, path)) || 0);
  const lines = textAt(tag, "note")
    .split(/\r?\n/)
    .map((line) => s("tspan", { x, dy: 13 }, line || " "));
  return s("text", { class: "note", y: y - 16 }, lines);
}
