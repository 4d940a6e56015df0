// What the server sends and takes, and the few types that the modules share.

type Child = Node | string | false | null | undefined | Child[];
type Props = { [K in keyof HTMLElementEventMap as `on${K}`]?: (event: HTMLElementEventMap[K]) => unknown } & Record<
  string,
  unknown
>;

/** What fills the window beside the sidebar. */
interface View {
  element: HTMLElement;
  shown?(): unknown;
  isDirty?(): boolean;
}

interface Problem {
  level: "error" | "warning";
  message: string;
  hint?: string | null;
  place?: { file: string; line: number; column: number } | null;
}

/** An XML element of a Kettle file. */
interface Tag {
  name: string;
  attributes?: [string, string][];
  text?: string;
  children?: Tag[];
}

type Shape =
  | { kind: "text" | "number" | "code" | "password" | "field" | "step" | "connection" | "condition" | "unsupported" }
  | { kind: "flag"; of: [string, string] }
  | { kind: "choice"; of: string[] }
  | { kind: "list" | "zipped"; of: Shape }
  | Group;
interface Group {
  kind: "group";
  of: Setting[];
}
/** `aside` names the group of seldom used settings that it is folded into. */
type Setting = Shape & { path: string; label: string; default: string; initial: string; aside?: string };

interface StepType {
  id: string;
  title: string;
  category: string;
  shape: Group;
}

interface Catalog {
  steps: StepType[];
  entries: StepType[];
  connection: Group;
  databases: string[];
  errorHop: Group;
  condition: Group;
}

interface Point {
  x: number;
  y: number;
}

/** A step, or a job entry. */
interface Step extends Point {
  key: string;
  name: string;
  tag: Tag;
  type: StepType | undefined;
}

type HopKind = "main" | "error" | "always" | "success" | "failure";
interface Hop {
  key: string;
  tag: Tag;
  from: Step;
  to: Step;
  kind: HopKind;
  enabled: boolean;
}

interface Field {
  name: string;
  type: string;
}
type Cell = string | null;
interface Rows {
  fields: Field[];
  rows: Cell[][];
}
interface TableName {
  schema: string;
  name: string;
}

type RunState = "running" | "done" | "stopped" | "failed";
interface RunSummary {
  started: number;
  action: "run" | "import" | "rollback";
  subject: string;
  state: RunState;
  seconds: number;
  rows: number;
  failed: number;
  samples: [seconds: number, rows: number][];
}
interface Part {
  state: RunState;
  lines: Record<"read" | "written" | "input" | "output" | "updated" | "rejected", number>;
  rows: number;
  seconds: number;
}
interface Progress {
  summary: RunSummary;
  parts: [string, Part][];
  rejects: [string, number][];
  plan: { name: string; share: number | null } | null;
  log: [level: string, text: string][];
  seen: number;
}

interface Status {
  id: string;
  label: string | null;
  group: string;
  required: string[];
  optional: string[];
  activity: string;
  total: number | null;
  imported: number;
  unprocessed: number | null;
  failed: number;
  messages: number;
  lastImported: number | null;
  problems: Problem[];
}
interface Message {
  number: number;
  source: string;
  destination: string;
  level: string;
  text: string;
}
interface Traced {
  property: string;
  plugin: string;
  line: number;
  nested: boolean;
  value: Cell;
}
interface TracedRow {
  id: string;
  source: [string, Cell][];
  steps: Traced[];
  messages: string[];
  destination?: [string, Cell][];
  skipped?: string;
  failed?: Problem[];
}

/** The answer to each call. */
interface Answers {
  project: { name: string; files: string[] };
  "kettle/catalog": Catalog;
  "kettle/open": { tree: Tag; version: string };
  "kettle/save": { version: string };
  "kettle/check": Problem[];
  "kettle/inputs": { main: Field[]; sides: Field[] };
  "kettle/preview": Rows & { more: boolean };
  "kettle/run": number;
  "kettle/tables": TableName[];
  "kettle/table": Rows & { select: string };
  "kettle/file-fields": Field[];
  "migrations/status": Status[];
  "migrations/run": number;
  "migrations/stop": string;
  "migrations/reset": string;
  "migrations/messages": Message[];
  "migrations/look-up": { source: string; destination: string; status: string; preserved: boolean }[];
  "migrations/trace": TracedRow[];
  "migrations/open": { path: string; text: string; version: string };
  "migrations/check": Problem[];
  "migrations/save": { version: string };
  runs: RunSummary[];
  "runs/watch": Progress;
  "runs/rejected": (Rows & { count: number }) | null;
  "runs/stop": null;
}
