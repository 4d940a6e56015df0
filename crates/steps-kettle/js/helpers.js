// The functions that Kettle gives a script, and the methods that Java's objects have there.

/** @typedef {(...parameters: never[]) => unknown} Helper */

const DAY = 86_400_000;

/** @param {unknown} value */
const isNull = (value) => value === null || value === undefined;

/** Null in, null out. @param {Helper} helper @returns {Helper} */
const strict =
  (helper) =>
  (...parameters) =>
    isNull(parameters[0]) ? null : helper(...parameters);

/** @param {(text: string, ...rest: never[]) => unknown} helper */
const ofText = (helper) => strict((text, ...rest) => helper(String(text), ...rest));

/** @param {(date: Date, ...rest: never[]) => unknown} helper */
const ofDate = (helper) => strict((date, ...rest) => helper(new Date(Number(date)), ...rest));

/** @param {string} name @param {unknown[]} texts */
const ask = (name, ...texts) => callHost(name, ...texts.map((text) => (isNull(text) ? "" : String(text))));

/** @param {Date} date */
const wallClock = (date) => date.getTime() - date.getTimezoneOffset() * 60_000;

/** @param {Date} date */
const isWorkingDay = (date) => date.getDay() % 6 !== 0;

/** @param {Date} date @param {string} unit @param {number} amount */
function dateAdd(date, unit, amount) {
  const count = Math.trunc(Number(amount));
  const months = { y: 12, m: 1 }[String(unit).toLowerCase()];
  const days = { d: 1, w: 7 }[String(unit).toLowerCase()];
  const millis = { hh: 3_600_000, mi: 60_000, ss: 1000 }[String(unit).toLowerCase()];
  if (months) {
    const day = date.getDate();
    date.setMonth(date.getMonth() + count * months, 1);
    date.setDate(Math.min(day, new Date(date.getFullYear(), date.getMonth() + 1, 0).getDate()));
  } else if (days) {
    date.setDate(date.getDate() + count * days);
  } else if (millis) {
    date.setTime(date.getTime() + count * millis);
  } else if (String(unit) === "wd") {
    for (let left = count; left > 0; left -= Number(isWorkingDay(date))) date.setDate(date.getDate() + 1);
  } else {
    throw new Error(`dateAdd has no unit "${unit}"`);
  }
  return date;
}

/** @param {Date} from @param {Date} other @param {string} unit */
function dateDiff(from, other, unit) {
  const to = new Date(Number(other));
  const years = to.getFullYear() - from.getFullYear();
  const millis = { d: DAY, w: 7 * DAY, hh: 3_600_000, mi: 60_000, ss: 1000 }[String(unit).toLowerCase()];
  if (millis) return Math.trunc((wallClock(to) - wallClock(from)) / millis);
  if (String(unit) === "y") return years;
  if (String(unit) === "m") return years * 12 + to.getMonth() - from.getMonth();
  if (String(unit) !== "wd") throw new Error(`dateDiff has no unit "${unit}"`);
  let count = 0;
  for (const day = new Date(Math.min(+from, +to)); +day < Math.max(+from, +to); day.setDate(day.getDate() + 1)) {
    count += Number(isWorkingDay(day));
  }
  return from < to ? count : -count;
}

/** @param {string} name @returns {(text: string, filler: string, length: number) => string} */
const pad = (name) => (text, filler, length) =>
  name === "left" ? text.padStart(Number(length), String(filler)[0]) : text.padEnd(Number(length), String(filler)[0]);

/** @param {string} name */
const byHost = (name) => ofText((text) => ask(name, text));

/** @param {string} text @param {string[]} pairs */
function replace(text, ...pairs) {
  let result = text;
  for (let at = 0; at + 1 < pairs.length; at += 2) result = String(ask("replace", result, pairs[at], pairs[at + 1]));
  return result;
}

/** @param {unknown} value @param {unknown[]} pairs */
function decode(value, ...pairs) {
  const at = pairs.findIndex((item, index) => index % 2 === 0 && index + 1 < pairs.length && `${item}` === `${value}`);
  if (at >= 0) return pairs[at + 1];
  return pairs.length % 2 === 1 ? pairs.at(-1) : value;
}

/** @param {Date} date @param {string} mask */
const datePart = (date, mask) => Number(ask("date2str", date.getTime(), mask));

/** @type {Record<string, Helper>} */
export const helpers = {
  getVariable: (name, otherwise) => ask("getVariable", name) ?? (isNull(otherwise) ? "" : String(otherwise)),
  setVariable: (name, value, level) => ask("setVariable", name, value, level),
  getEnvironmentVar: (name) => ask("getVariable", name) ?? "",
  setEnvironmentVar: (name, value) => ask("setVariable", name, value, "s"),
  writeToLog: (level, text) => (text === undefined ? ask("log", "", level) : ask("log", level, text)),
  Alert: (text) => ask("log", "", text),
  println: (text) => ask("log", "", text),
  print: (text) => ask("log", "", text),
  date2str: ofDate((date, mask, locale, zone) => ask("date2str", date.getTime(), mask, locale, zone)),
  str2date: ofText((text, mask, locale, zone) => new Date(Number(ask("str2date", text, mask, locale, zone)))),
  dateAdd: ofDate(dateAdd),
  dateDiff: ofDate(dateDiff),
  year: ofDate((date) => date.getFullYear()),
  month: ofDate((date) => date.getMonth()),
  quarter: ofDate((date) => Math.floor(date.getMonth() / 3) + 1),
  week: ofDate((date) => datePart(date, "w")),
  getDayNumber: ofDate((date, of) => {
    const mask = { y: "D", m: "d", wm: "F" }[String(of).toLowerCase()];
    return mask ? datePart(date, mask) : date.getDay() + 1;
  }),
  isWorkingDay: ofDate(isWorkingDay),
  getNextWorkingDay: ofDate((date) => dateAdd(date, "wd", 1)),
  truncDate: ofDate((date, level) => {
    const parts = [
      date.getMilliseconds(),
      date.getSeconds(),
      date.getMinutes(),
      date.getHours(),
      date.getDate() - 1,
      date.getMonth(),
    ];
    const [millis, seconds, minutes, hours, days, months] = parts.map((part, at) => (at <= level ? 0 : part));
    return new Date(date.getFullYear(), months, days + 1, hours, minutes, seconds, millis);
  }),
  isDate: (value) => /** @type {unknown} */ (value) instanceof Date,
  num2str: strict((number, mask, locale) => ask("num2str", number, mask, locale)),
  str2num: ofText((text, mask, locale) =>
    Number(mask === undefined && !Number.isNaN(+text) ? text : ask("str2num", text, mask, locale)),
  ),
  isNum: strict((value) => !Number.isNaN(Number(value))),
  abs: strict((number) => Math.abs(number)),
  ceil: strict((number) => Math.ceil(number)),
  floor: strict((number) => Math.floor(number)),
  trunc: strict((number) => Math.trunc(number)),
  upper: ofText((text) => text.toUpperCase()),
  lower: ofText((text) => text.toLowerCase()),
  trim: ofText((text) => text.trim()),
  ltrim: ofText((text) => text.trimStart()),
  rtrim: ofText((text) => text.trimEnd()),
  lpad: ofText(pad("left")),
  rpad: ofText(pad("right")),
  fillString: ofText((text, count) => text.repeat(Number(count))),
  substr: ofText((text, from, length) =>
    text.slice(from, length === undefined ? undefined : Number(from) + Number(length)),
  ),
  indexOf: ofText((text, part, from) => text.indexOf(String(part), from)),
  replace: ofText(replace),
  getDigitsOnly: ofText((text) => text.replace(/\D/g, "")),
  removeDigits: ofText((text) => text.replace(/\d/g, "")),
  removeCRLF: ofText((text) => text.replace(/[\r\n]/g, "")),
  escapeSQL: ofText((text) => text.replaceAll("'", "''")),
  getOcuranceString: ofText((text, part) => text.split(String(part)).length - 1),
  isEmpty: (value) => isNull(value) || String(value) === "",
  isRegExp: ofText((text, ...patterns) => patterns.findIndex((pattern) => ask("groups", text, pattern)) + 1),
  str2RegExp: ofText((text, pattern) => ask("groups", text, pattern)),
  decode,
  ...Object.fromEntries(
    ["initCap", "escapeXml", "unEscapeXml", "escapeHtml", "unEscapeHtml", "protectXMLCDATA"].map((name) => [
      name,
      byHost(name),
    ]),
  ),
};

/** @param {object} prototype @param {Record<string, (self: never, ...rest: never[]) => unknown>} methods */
function extend(prototype, methods) {
  for (const [name, method] of Object.entries(methods)) {
    /** @this {never} @param {never[]} rest */
    const value = function (...rest) {
      return method(this, ...rest);
    };
    Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
  }
}

extend(String.prototype, {
  equals: (self, other) => String(self) === String(other),
  equalsIgnoreCase: (self, other) => String(self).toLowerCase() === String(other).toLowerCase(),
});
extend(Date.prototype, {
  before: (self, other) => Number(self) < Number(other),
  after: (self, other) => Number(self) > Number(other),
  equals: (self, other) => Number(self) === Number(other),
  compareTo: (self, other) => Math.sign(Number(self) - Number(other)),
});
