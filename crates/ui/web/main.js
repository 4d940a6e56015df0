// The sidebar, and the view that the address names. Views are kept, and with them unsaved work.

/** @import { IconName } from "./lib/icons.js" */
import { call, problemsOf } from "./api.js";
import { historyView } from "./history.js";
import { Designer } from "./kettle/designer.js";
import { askPath } from "./kettle/dialogs.js";
import { Model } from "./kettle/model.js";
import { newFile } from "./kettle/templates.js";
import { h, matches, put } from "./lib/dom.js";
import { icon } from "./lib/icons.js";
import { toast } from "./lib/overlay.js";
import { button, empty, problemList, searchBox, tool } from "./lib/widgets.js";
import { migrationView } from "./migrations/detail.js";
import { overview } from "./migrations/overview.js";

addEventListener("unhandledrejection", (event) => toast(problemList(problemsOf(event.reason)), 12));

/** @type {Map<string, View>} */
const views = new Map();
const catalog = await call("kettle/catalog");
let project = await call("project");

const main = h("main");
const pages = h("nav", { "aria-label": "Pages" });
const files = h("nav", { class: "files", "aria-label": "Transformations and jobs" });
const filter = searchBox("Find a file", { oninput: drawSidebar });

const route = () => decodeURIComponent(location.hash.slice(1));

/** @param {string} to @param {IconName} name @param {Child} text */
function link(to, name, text) {
  const isCurrent = route() === to || (to === "migrations" && route().startsWith("migration/"));
  return h("a", { href: `#${encodeURIComponent(to)}`, "aria-current": isCurrent && "page" }, icon(name), text);
}

function drawSidebar() {
  const opened = [...views.keys()].filter((it) => it.startsWith("file/")).map((it) => it.slice("file/".length));
  const paths = [...new Set([...project.files, ...opened])].filter((path) => matches(path, filter.value)).sort();
  const folderOf = (/** @type {string} */ path) => path.slice(0, path.lastIndexOf("/") + 1);
  paths.sort((a, b) => folderOf(a).localeCompare(folderOf(b)));
  const entries = paths.map((path, at) => [
    folderOf(path) !== folderOf(paths[at - 1] ?? "") && h("small", { title: folderOf(path) }, folderOf(path)),
    link(`file/${path}`, /\.kjb$/i.test(path) ? "job" : "flow", [
      h("span", { title: path }, path.slice(folderOf(path).length)),
      views.get(`file/${path}`)?.isDirty?.() && h("i", { class: "dot", title: "Not saved" }),
    ]),
  ]);
  put(pages, link("migrations", "layers", "Migrations"), link("runs", "clock", "Runs"));
  put(
    files,
    entries.length ? entries : h("small", {}, filter.value ? "No file matches." : "No .ktr or .kjb files yet."),
  );
}

/** @param {Model} model */
function adopt(model) {
  let key = `file/${model.path}`;
  const view = new Designer(model);
  views.set(key, view);
  model.listeners.push(async () => {
    if (key === `file/${model.path}`) return drawSidebar();
    views.delete(key);
    key = `file/${model.path}`;
    views.set(key, view);
    project = await call("project");
    location.hash = encodeURIComponent(key);
  });
  return view;
}

/** @param {"transformation" | "job"} kind */
function create(kind) {
  askPath(`New ${kind}`, "Create", "", kind === "job", async (path) => {
    project = await call("project");
    if (project.files.includes(path) || views.has(`file/${path}`)) throw new Error(`${path} exists already`);
    adopt(new Model(catalog, path, newFile(kind, path.replace(/^.*\/|\.\w+$/g, "")), null));
    location.hash = encodeURIComponent(`file/${path}`);
  });
}

/** @returns {View} */
function home() {
  const actions = h(
    "div",
    { class: "row" },
    button("New transformation", "flow", () => create("transformation"), { class: "primary" }),
    button("New job", "job", () => create("job")),
    h("a", { class: "button", href: "#migrations" }, icon("layers"), "See the migrations"),
  );
  const text = "Draw a transformation or a job, open one from the list, or run this folder's migrations.";
  return { element: h("div", { class: "view" }, empty("flow", project.name, text, actions)) };
}

/** @param {string} name @returns {Promise<View>} */
async function open(name) {
  const rest = name.slice(name.indexOf("/") + 1);
  if (name === "migrations") return overview();
  if (name === "runs") return historyView();
  if (name.startsWith("migration/")) return migrationView(rest);
  if (!name.startsWith("file/")) return home();
  const { tree, version } = await call("kettle/open", { path: rest });
  return adopt(new Model(catalog, rest, tree, version));
}

async function navigate() {
  const name = route();
  try {
    const view = views.get(name) ?? (await open(name));
    views.set(name, view);
    if (name !== route()) return;
    put(main, view.element);
    view.shown?.();
  } catch (error) {
    put(main, h("div", { class: "view" }, empty("warning", "This cannot be opened", problemList(problemsOf(error)))));
  }
  document.title = `${name.split("/").at(-1) || project.name} · mig`;
  drawSidebar();
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = localStorage.theme = isDark ? "light" : "dark";
}

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
const brand = h(
  "a",
  { href: "#", class: "brand grow" },
  h("img", { src: "icon.svg", alt: "mig" }),
  h("span", {}, project.name),
);
const heading = h(
  "div",
  { class: "row heading" },
  h("span", { class: "grow" }, "Files"),
  tool("New transformation", "add", () => create("transformation")),
  tool("New job", "job", () => create("job")),
);
const top = h("div", { class: "row" }, brand, tool("Light or dark", "theme", switchTheme));
put(document.body, h("aside", { class: "sidebar" }, top, pages, heading, filter, files), main);

addEventListener("hashchange", navigate);
addEventListener("focus", async () => {
  const before = project.files.join();
  project = await call("project");
  if (project.files.join() !== before) drawSidebar();
});
addEventListener("beforeunload", (event) => {
  if ([...views.values()].some((view) => view.isDirty?.())) event.preventDefault();
});
navigate();
