// Follows a run on the server.

import { call } from "../api.js";
import { count, counted, duration, h, rate } from "./dom.js";
import { badge } from "./widgets.js";

const PAUSE = 200;
const SHOWN_LINES = 1000;

/**
 * Tells `each` how the run stands until it ends, or until `each` returns false.
 * @param {number} started @param {HTMLElement} log Gets its lines. @param {(progress: Progress) => unknown} each
 */
export async function watch(started, log, each) {
  log.replaceChildren();
  for (let seen = 0; ; ) {
    const progress = await call("runs/watch", { started, seen });
    seen = progress.seen;
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
    log.append(...progress.log.map(([level, text]) => h("div", { class: level }, text)));
    while (log.childElementCount > SHOWN_LINES) log.firstElementChild?.remove();
    if (isAtEnd) log.scrollTop = log.scrollHeight;
    if (each(progress) === false || progress.summary.state !== "running") return progress;
    await new Promise((resolve) => setTimeout(resolve, PAUSE));
  }
}

const ACTIONS = { run: "Run", import: "Import", rollback: "Rollback" };

/** @param {RunSummary} run */
export const runTitle = ({ action, subject }) => h("h2", {}, `${ACTIONS[action]} of ${subject}`);

/** A run in one line. @param {RunSummary} run */
export function runLine({ state, rows, failed, seconds }) {
  const parts = [counted(rows, "row"), failed > 0 && `${count(failed)} failed`, duration(seconds), rate(rows, seconds)];
  return [badge(state), h("span", { class: "muted" }, parts.filter(Boolean).join(" · "))];
}
