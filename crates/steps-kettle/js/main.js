// Runs users' scripts as Rhino does for Kettle: in sloppy mode, and all in one global scope.

import { helpers } from "./helpers.js";

/** @typedef {[name: string, type: string]} Field */

const TYPES = [
  "None",
  "Number",
  "String",
  "Date",
  "Boolean",
  "Integer",
  "BigNumber",
  "Serializable",
  "Binary",
  "Timestamp",
];

const scope = /** @type {Record<string, unknown>} */ (/** @type {unknown} */ (globalThis));
const run = /** @type {(script: string) => unknown} */ (scope.eval);

Object.assign(scope, helpers, {
  CONTINUE_TRANSFORMATION: 0,
  SKIP_TRANSFORMATION: 1,
  ABORT_TRANSFORMATION: -1,
  ERROR_TRANSFORMATION: -2,
});

/** Kettle hands a script objects, so that two fields are never `==`. @param {unknown} value */
function enter(value) {
  if (value === null) return null;
  return typeof value === "object" && "millis" in value ? new Date(Number(value.millis)) : Object(value);
}

/** @param {unknown} value @param {string} type */
function leave(value, type) {
  if (typeof value === "string") return value;
  if (value === null) return null;
  if (value === undefined) return { unset: true };
  if (type === "Integer" && Number.isSafeInteger(value)) return value;
  if (value instanceof Date) return { millis: String(value.getTime()) };
  const plain = value instanceof Object ? value.valueOf() : value;
  if (type === "Binary") return plain;
  if (type === "Boolean" && typeof plain !== "string") return Boolean(plain);
  if (type === "String" || typeof plain === "string") return String(plain);
  const number = Number(plain);
  // The sandbox would refuse a larger number, and drop the sign of a zero.
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER && !Object.is(number, -0) ? number : { number: String(number) };
}

/** Variables outlive a row, so they are declared in the global scope first. @param {string} script */
function compile(script) {
  try {
    run(`throw 0;${script}`);
  } catch (thrown) {
    if (thrown !== 0) throw thrown;
  }
  return new Function(`with (this) {${script}\n}`).bind(scope);
}

/** @param {Field[]} fields */
function describe(fields) {
  /** @param {number} index */
  const getValueMeta = (index) => {
    const [name, type] = fields[index];
    const is =
      (/** @type {string[]} */ ...types) =>
      () =>
        types.includes(type);
    return {
      getName: () => name,
      getTypeDesc: () => type,
      getType: () => TYPES.indexOf(type),
      isString: is("String"),
      isDate: is("Date", "Timestamp"),
      isNumeric: is("Number", "Integer", "BigNumber"),
      isBoolean: is("Boolean"),
    };
  };
  /** @param {string} name */
  const indexOfValue = (name) => fields.findIndex((field) => field[0].toLowerCase() === String(name).toLowerCase());
  return {
    size: () => fields.length,
    getFieldNames: () => fields.map((field) => field[0]),
    getValueMeta,
    indexOfValue,
    searchValueMeta: (/** @type {string} */ name) => (indexOfValue(name) < 0 ? null : getValueMeta(indexOfValue(name))),
  };
}

const state = {
  transform: () => {},
  /** The names of the fields that a row brings. */
  given: /** @type {string[]} */ ([]),
  /** The variables that are read after each row. */
  results: /** @type {Field[]} */ ([]),
  /** The rows that the script has put out by itself. */
  extra: /** @type {unknown[][]} */ ([]),
  count: 0,
};

/**
 * @param {string} script
 * @param {string[]} given
 * @param {Field[]} results
 * @param {Field[][]} layouts those of the input and the output
 */
export function prepare(script, given, results, [input, output]) {
  Object.assign(state, { transform: compile(script), given, results });
  const row = () => /** @type {unknown[]} */ (scope.row);
  Object.assign(scope, {
    getInputRowMeta: () => describe(input),
    getOutputRowMeta: () => describe(output),
    getProcessCount: () => state.count,
    createRowCopy: (/** @type {number} */ size) => Array.from({ length: size }, (_, at) => row()[at] ?? null),
    putRow: (/** @type {unknown[]} */ values) =>
      state.extra.push(output.map(([, type], at) => leave(values[at] ?? null, type))),
  });
}

/** Sets the row's fields as variables. @param {unknown[]} values */
export function show(values) {
  const { given } = state;
  for (let at = 0; at < given.length; at++) scope[given[at]] = values[at] = enter(values[at]);
  scope.row = values;
}

/**
 * Returns the status, the extra rows if there are any, and then each result. It runs for every row,
 * so it makes no other array and no closure.
 * @param {unknown[]} values
 */
export function transform(values) {
  show(values);
  state.count += 1;
  scope.trans_Status ??= 0;
  state.transform();
  const { results, extra } = state;
  /** @type {unknown[]} */
  const answer = [Number(scope.trans_Status), extra.length > 0 ? extra.splice(0) : null];
  for (let at = 0; at < results.length; at++) answer[at + 2] = leave(scope[results[at][0]], results[at][1]);
  return answer;
}

/** Runs a start or an end script, and returns the rows that it put out. @param {string} script */
export function once(script) {
  run(script);
  return state.extra.splice(0);
}

/** The truth of a job entry's script. @param {string} script @param {Record<string, unknown>} facts */
export function evaluate(script, facts) {
  const rows = /** @type {Record<string, unknown>[]} */ (facts.rows).map((row) => ({
    getString: (/** @type {string} */ name, /** @type {unknown} */ otherwise) => row[name] ?? otherwise,
  }));
  const list = Object.assign(rows, { size: () => rows.length, get: (/** @type {number} */ at) => rows[at] });
  const previous_result = {
    getRows: () => list,
    getResult: () => facts.result,
    getNrErrors: () => facts.errors,
    getExitStatus: () => facts.exit_status,
    getNrLinesRead: () => facts.lines_read,
    getNrLinesWritten: () => facts.lines_written,
    getNrLinesInput: () => facts.lines_input,
    getNrLinesOutput: () => facts.lines_output,
    getNrLinesUpdated: () => facts.lines_updated,
    getNrLinesRejected: () => facts.lines_rejected,
  };
  const parent_job = {
    getVariable: (/** @type {string} */ name, /** @type {unknown} */ otherwise) =>
      callHost("getVariable", String(name)) ?? otherwise ?? null,
    setVariable: (/** @type {string} */ name, /** @type {unknown} */ value) =>
      callHost("setVariable", String(name), String(value), "j"),
  };
  Object.assign(scope, facts, { rows: list, previous_result, parent_job });
  return Boolean(run(script));
}

/** A query in the MongoDB shell's loose syntax, as Extended JSON. @param {string} text */
export function mongoJson(text) {
  const read = new Function("ObjectId", "ISODate", "NumberLong", `return (${text}\n)`);
  const value = read(
    (/** @type {string} */ $oid) => ({ $oid }),
    (/** @type {string} */ date) => new Date(date),
    (/** @type {string} */ digits) => ({ $numberLong: String(digits) }),
  );
  return JSON.stringify(value, function (key, item) {
    if (item instanceof RegExp) return { $regex: item.source, $options: item.flags };
    if (typeof item === "number" && Number.isInteger(item) && !Number.isSafeInteger(item)) {
      throw new Error(`${item} may have been rounded; write NumberLong("…")`);
    }
    return this[key] instanceof Date ? { $date: item } : item;
  });
}
