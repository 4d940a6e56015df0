// Dialogs and passing notices.

import { problemsOf } from "../api.js";
import { h, put } from "./dom.js";
import { button, problemList } from "./widgets.js";

/**
 * Shows a dialog, and says whether it was accepted. It stays open if `submit` throws, or if
 * `mayCancel` says no.
 * @param {{ title: Child, body: Child, accept?: string, dangerous?: boolean, size?: "wide" | "huge", tools?: Child,
 *   submit?: () => unknown, mayCancel?: () => Promise<boolean> }} options
 * @returns {Promise<boolean>}
 */
export function dialog({ title, body, accept, dangerous, size, tools, submit, mayCancel }) {
  const refusal = h("div", { role: "alert" });
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    try {
      await submit?.();
      element.close("accepted");
    } catch (error) {
      put(refusal, problemList(problemsOf(error)));
    }
  };
  const cancel = async () => {
    if (!mayCancel || (await mayCancel())) element.close();
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && accept) form.requestSubmit();
    else if (event.key === "Escape") cancel();
    else return;
    event.preventDefault();
  };
  const accepter = accept ? h("button", { class: dangerous ? "danger" : "primary" }, accept) : null;
  const footer = h(
    "footer",
    {},
    h("div", { class: "row grow" }, tools),
    button(accept ? "Cancel" : "Close", null, cancel, { autofocus: dangerous }),
    accepter,
  );
  const heading = h("h2", {}, title);
  const form = h("form", { onsubmit }, heading, h("div", { class: "body" }, body), refusal, footer);
  const element = h("dialog", { class: size, "aria-label": heading.textContent, onkeydown }, form);
  document.body.append(element);
  element.showModal();
  if (!dangerous && !form.querySelector(".body :is(input, select, textarea)")) accepter?.focus();
  return new Promise((resolve) =>
    element.addEventListener("close", () => {
      element.remove();
      resolve(element.returnValue === "accepted");
    }),
  );
}

/** Asks before something is destroyed. @param {string} title @param {string} text @param {string} accept */
export const confirmed = (title, text, accept) => dialog({ title, body: h("p", {}, text), accept, dangerous: true });

/** @param {Child} content */
export function toast(content, seconds = 2.5) {
  document.querySelector(".toast")?.remove();
  const element = h("div", { class: "toast", role: "status", popover: "manual" }, content);
  document.body.append(element);
  element.showPopover();
  element.addEventListener("click", () => element.remove());
  setTimeout(() => element.remove(), seconds * 1000);
}
