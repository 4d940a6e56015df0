/** The API of the scripts in a project's `plugins` folder. */
declare module "mig" {
  /**
   * Data from a row. An integer past 2^53 is a `bigint`. Decimals, dates, UUIDs and JSON columns
   * are strings, as in PHP. Bytes are a `Uint8Array`. Lists and maps are arrays and plain objects.
   */
  // biome-ignore lint/suspicious/noExplicitAny: only the migration knows its data
  export type Value = any;

  /** A step's or a source's configuration, as the YAML has it. */
  export type Options = Record<string, Value>;

  /** The fields that identify a row, as in a source's `ids`. */
  export type Ids = Record<string, { type: "integer" | "string" }>;

  /** A value, or a function that makes it from the options. */
  export type Configured<T> = T | ((options: Options) => T);

  export interface Row {
    /** A copy of a property, or null. The name is as in YAML: `body/0/value`, `constants/x`, `@title`. */
    get(name: string): Value;
    /** A copy of all the source's fields and settings. */
    readonly source: Record<string, Value>;
  }

  export interface ProcessRow extends Row {
    /** The destination property that is being made. */
    readonly property: string;
    /** Whether the row is a stub, which has only its id. */
    readonly isStub: boolean;
  }

  export interface SourceRow extends Row {
    /** Sets a source property, which need not exist yet. */
    set(name: string, value: Value): void;
  }

  export type Transform = (value: Value, row: ProcessRow, options: Options) => Value;

  export interface ProcessPlugin {
    transform: Transform;
    /** Take a list whole, and not item by item: Drupal's `handle_multiples`. */
    handleMultiples?: boolean;
    /** A list that it gives is several values for the next step: Drupal's `multiple()`. */
    multiple?: boolean;
    /** The migrations that it looks up in. They then run first, are read a batch at a time, and can get stubs. */
    lookups?: Configured<string[]>;
  }

  /** Changes a row before it is processed. Returning false skips the row. */
  export type PrepareRow = (row: SourceRow, options: Options) => Value;

  /** Values for the `?` marks of a query, or for its `:names`. An array stands for a list of marks. */
  export type Parameters = Value[] | Record<string, Value>;

  /** A source needs one of `extends`, `query` and `rows`. */
  export interface SourcePlugin {
    /** The built-in source that reads the rows. */
    extends?: string;
    /** Gives the options for that source, in place of those in the YAML. */
    configure?: (options: Options) => Options;
    /** A query whose rows are streamed. */
    query?: Configured<{ connection: string; sql: string; parameters?: Parameters }>;
    /** Gives the rows. A generator keeps memory flat. */
    rows?: (options: Options) => Iterable<Record<string, Value>>;
    /** By default, those of the extended source, or the YAML's `ids`. */
    ids?: Configured<Ids>;
    /** Added fields to list in `mig fields-source`. */
    fields?: Configured<string[]>;
    prepareRow?: PrepareRow;
  }

  /** Registers a process plugin. */
  export function process(id: string, plugin: Transform | ProcessPlugin): void;
  /** Registers a function for the `callback` plugin, under a name such as `Drupal\shop\Prices::parse`. */
  export function callable(name: string, call: (...parameters: Value[]) => Value): void;
  /** Registers a source plugin. */
  export function source(id: string, plugin: SourcePlugin): void;
  /** Registers a hook for the rows of the migration with this id, or with `*` of all. */
  export function prepareRow(migration: string, hook: PrepareRow): void;

  /** Leaves the row out, and records the message if there is one. */
  export function skipRow(message?: string): never;
  /** Makes the property null, and runs none of its later steps. */
  export function stopPipeline(): never;
  /** Records a message about the row. `console.log` does the same. */
  export function log(...parts: Value[]): void;

  /** The destination id, as text or a list of parts, that a source id got in a migration; else null. */
  export function lookup(migration: string, id: Value, options?: { stub?: boolean }): Value;
  /** All the rows of a query on a database given by `--connection`. */
  export function query(connection: string, sql: string, parameters?: Parameters): Record<string, Value>[];
  /** Calls one of the PHP functions that the `callback` plugin has. */
  export function php(name: string, ...parameters: Value[]): Value;

  /** Reads an HTML fragment as the `dom` plugin does, and gives the `body` element around it. */
  export function parseHtml(html: string): HtmlNode;

  /** An element, attribute, text or comment. Returned from a plugin, it stands for its whole document. */
  export interface HtmlNode {
    /** An element's or attribute's name. Setting it renames an element. */
    nodeName: string;
    textContent: string;
    innerHTML: string;
    outerHTML: string;
    readonly parentNode: HtmlNode | null;
    /** The nodes that an XPath 1.0 expression finds from here. */
    select(xpath: string): HtmlNode[];
    getAttribute(name: string): string | null;
    setAttribute(name: string, value: string): void;
    removeAttribute(name: string): void;
    insertAdjacentHTML(position: "beforebegin" | "afterbegin" | "beforeend" | "afterend", html: string): void;
    remove(): void;
    /** Puts its children in its place. */
    unwrap(): void;
  }
}
