// Makes elements. A string is always a text node, so data can never become markup.

/** @param {Child} child @returns {(Node | string)[]} */
const flat = (child) => (Array.isArray(child) ? child.flatMap(flat) : child ? [child] : []);

/** Replaces what an element holds. @param {Element} parent @param {Child[]} children */
export function put(parent, ...children) {
  parent.replaceChildren(...flat(children));
}

/** @template {Element} E @param {E} element @param {Props} props @param {Child[]} children */
function furnish(element, props, children) {
  put(element, children);
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (name === "value") Object.assign(element, { value });
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  return element;
}

/** @template {keyof HTMLElementTagNameMap} K @param {K} tag @param {Props} props @param {Child[]} children */
export const h = (tag, props = {}, ...children) => furnish(document.createElement(tag), props, children);

/** @template {keyof SVGElementTagNameMap} K @param {K} tag @param {Props} props @param {Child[]} children */
export const s = (tag, props = {}, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);

/** Does `work` once calls have paused. @param {() => unknown} work */
export function debounced(work, milliseconds = 250) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds);
  };
}

/** @param {string} text @param {number} most */
export function shortened(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

/** @param {string} text @param {string} search */
export const matches = (text, search) => text.toLowerCase().includes(search.trim().toLowerCase());

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number | null} number */
export const count = (number) => (number === null ? "–" : whole.format(number));
/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
/** As `counted`, in little room. @param {number} number @param {string} noun */
export const roughly = (number, noun) =>
  number < 100_000 ? counted(number, noun) : `${compact.format(number)} ${noun}s`;
/** @param {number} rows @param {number} seconds */
export const rate = (rows, seconds) => `${compact.format(seconds > 0 ? rows / seconds : 0)}/s`;
/** @param {number} time */
export const moment = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}
