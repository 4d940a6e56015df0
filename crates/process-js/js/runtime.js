// The module `mig`, and the functions by which the host reaches what scripts have registered.

/** @import { HtmlNode, Options, ProcessPlugin, SourcePlugin, Value } from "mig" */
/** @typedef {typeof import("mig")} Api */

/** @type {{kind: string, id: string, stack?: string, plugin: ProcessPlugin & SourcePlugin}[]} */
const definitions = [];
/** @type {Map<number, {plugin: ProcessPlugin & SourcePlugin, options: Options, rows?: Iterator<Value>}>} */
const instances = new Map();

/** @type {(kind: string, id: string, plugin: Value, needs: string[]) => void} */
function define(kind, id, plugin, needs) {
  if (typeof id !== "string" || needs.filter((key) => plugin?.[key]).length !== 1) {
    throw new TypeError(`${kind}() needs an id, and then exactly one of: ${needs.join(", ")}`);
  }
  if (kind !== "prepareRow" && definitions.some((it) => it.kind === kind && it.id === id)) {
    throw new Error(`the ${kind} plugin \`${id}\` is registered twice`);
  }
  definitions.push({ kind, id, plugin, stack: new Error().stack });
}

/** @type {Api["process"]} */
export const process = (id, plugin) =>
  define("process", id, typeof plugin === "function" ? { transform: plugin } : plugin, ["transform"]);

/** @type {Api["source"]} */
export const source = (id, plugin) => define("source", id, plugin, ["extends", "query", "rows"]);

/** @type {Api["prepareRow"]} */
export const prepareRow = (id, hook) => define("prepareRow", id, { prepareRow: hook }, ["prepareRow"]);

/** @type {Api["callable"]} */
export const callable = (name, call) => {
  /** @type {import("mig").Transform} */
  const transform = (value, _, options) => (options.unpack_source ? call(...Object.values(value)) : call(value));
  define("callable", name, typeof call === "function" && { transform }, ["transform"]);
};

/** Thrown to end a pipeline early. */
class Halt extends Error {}

/** @type {Api["skipRow"]} */
export const skipRow = (message = "") => {
  throw Object.assign(new Halt("skipRow() works only on a row"), { cause: ["skip", String(message)] });
};

/** @type {Api["stopPipeline"]} */
export const stopPipeline = () => {
  throw Object.assign(new Halt("stopPipeline() works only in a process plugin"), { cause: ["stop"] });
};

/** @type {Api["log"]} */
export const log = (...parts) => callHost("log", ...parts.map((it) => (it instanceof Error ? String(it) : it)));
globalThis.console = { log, info: log, warn: log, error: log, debug: log };

/** @type {Api["lookup"]} */
export const lookup = (migration, id, options) => callHost("lookup", migration, id, Boolean(options?.stub));

/** @type {Api["query"]} */
export const query = (connection, sql, parameters) => callHost("query", connection, sql, parameters);

/** @type {Api["php"]} */
export const php = (name, ...parameters) => callHost("php", name, parameters);

/** @type {Api["parseHtml"]} */
export const parseHtml = (html) => Node.bodyOf(callHost("parseHtml", html));

/** @implements {HtmlNode} */
class Node {
  #document;
  #id;

  /** @param {Value} document @param {number} id */
  constructor(document, id) {
    this.#document = document;
    this.#id = id;
  }

  /** @param {Value} document */
  static bodyOf(document) {
    return new Node(document, callHost("dom", document, 0, "body"));
  }

  /** @param {string} operation @param {string[]} texts */
  #ask(operation, ...texts) {
    return callHost("dom", this.#document, this.#id, operation, ...texts.map(String));
  }

  get nodeName() {
    return this.#ask("name");
  }
  set nodeName(name) {
    this.#ask("rename", name);
  }
  get textContent() {
    return this.#ask("text");
  }
  set textContent(text) {
    this.#ask("setText", text);
  }
  get innerHTML() {
    return this.#ask("innerHtml");
  }
  set innerHTML(html) {
    this.textContent = "";
    this.insertAdjacentHTML("beforeend", html);
  }
  get outerHTML() {
    return this.#ask("outerHtml");
  }
  set outerHTML(html) {
    this.insertAdjacentHTML("beforebegin", html);
    this.remove();
  }
  /** @returns {HtmlNode | null} */
  get parentNode() {
    return this.select("..")[0] ?? null;
  }
  /** @type {HtmlNode["select"]} */
  select(xpath) {
    return this.#ask("select", xpath).map((/** @type {number} */ id) => new Node(this.#document, id));
  }
  /** @type {HtmlNode["getAttribute"]} */
  getAttribute(name) {
    return this.#ask("attribute", name);
  }
  /** @type {HtmlNode["setAttribute"]} */
  setAttribute(name, value) {
    this.#ask("setAttribute", name, value);
  }
  /** @type {HtmlNode["removeAttribute"]} */
  removeAttribute(name) {
    this.#ask("removeAttribute", name);
  }
  /** @type {HtmlNode["insertAdjacentHTML"]} */
  insertAdjacentHTML(position, html) {
    this.#ask("insert", position, html);
  }
  remove() {
    this.#ask("remove");
  }
  unwrap() {
    this.#ask("unwrap");
  }
  toJSON() {
    return this.#document;
  }
}

/** The host hands a document over as a function. @param {Value} value */
const received = (value) => (typeof value === "function" ? Node.bodyOf(value) : value);

/** The row that the host is working on. */
const row = Object.freeze({
  get: (/** @type {string} */ name) => received(callHost("get", name)),
  set: (/** @type {string} */ name, /** @type {Value} */ value) => callHost("set", name, value),
  get source() {
    return callHost("source");
  },
  get property() {
    return callHost("property");
  },
  get isStub() {
    return callHost("isStub");
  },
});

/** @param {unknown} thrown */
function halt(thrown) {
  if (!(thrown instanceof Halt)) throw thrown;
  const [how, message] = /** @type {string[]} */ (thrown.cause);
  callHost(how, message);
}

/** @param {number} key */
function instance(key) {
  const found = instances.get(key);
  if (!found) throw new Error("the host has not made this instance");
  return found;
}

export const hostCalls = {
  list: () => definitions.map(({ kind, id, stack }) => ({ kind, id, stack })),

  /** @param {number} key @param {number} index @param {Options} options */
  create(key, index, options) {
    instances.set(key, { plugin: definitions[index].plugin, options });
  },

  /** What a plugin says of itself, given its options. @param {number} key */
  describe(key) {
    const { plugin, options } = instance(key);
    /** @param {Value} it */
    const configured = (it) => (typeof it === "function" ? it(options) : it);
    return {
      handleMultiples: Boolean(plugin.handleMultiples),
      multiple: Boolean(plugin.multiple),
      prepares: Boolean(plugin.prepareRow),
      extends: plugin.extends,
      configured: configured(plugin.configure),
      lookups: configured(plugin.lookups),
      query: configured(plugin.query),
      ids: configured(plugin.ids),
      fields: configured(plugin.fields),
    };
  },

  /** @param {number} key @param {Value} value */
  transform(key, value) {
    const { plugin, options } = instance(key);
    try {
      return plugin.transform(received(value), row, options);
    } catch (thrown) {
      return halt(thrown);
    }
  },

  /** @param {number} key */
  prepare(key) {
    const { plugin, options } = instance(key);
    try {
      const result = plugin.prepareRow?.(row, options);
      if (result instanceof Promise) throw new TypeError("prepareRow cannot be asynchronous");
      if (result === false) callHost("skip", "");
    } catch (thrown) {
      halt(thrown);
    }
  },

  /** A list with the next row, or an empty one. @param {number} key @param {boolean} isFirst */
  nextRow(key, isFirst) {
    const source = instance(key);
    if (isFirst) source.rows = source.plugin.rows?.(source.options)[Symbol.iterator]();
    const next = source.rows?.next();
    return next?.done ? [] : [next?.value];
  },
};
