// Reads and edits a file's XML tree in place, so that what no form shows stays as it was.

/** Names match ignoring case, as in Kettle. @param {string} a @param {string} b */
export const same = (a, b) => a === b || a.toLowerCase() === b.toLowerCase();

/** @param {string} path */
const names = (path) => path.split("/").filter(Boolean);

/** @param {Tag | undefined} parent @param {string} name */
const named = (parent, name) => (parent?.children ?? []).filter((child) => same(child.name, name));

/** @param {string} path @returns {[parent: string, name: string]} */
const split = (path) => [names(path).slice(0, -1).join("/"), names(path).at(-1) ?? ""];

/** The first element at a path. The empty path is the element itself. @param {Tag} tag @param {string} path */
export const find = (tag, path) =>
  names(path).reduce(
    (/** @type {Tag | undefined} */ parent, name) => parent?.children?.find((child) => same(child.name, name)),
    tag,
  );

/** Every element with the last name of a path. @param {Tag} tag @param {string} path */
export const all = (tag, path) => named(find(tag, split(path)[0]), split(path)[1]);

/** @param {Tag} tag @param {string} path */
export const textAt = (tag, path) => find(tag, path)?.text ?? "";

/** @param {string} text */
export const isOn = (text) => /^(y|t|yes|true)$/i.test(text.trim());

/** Adds a child after the last of its name, else before the first named `before`. @param {Tag} parent @param {Tag} child */
export function append(parent, child, before = "") {
  const children = parent.children ?? [];
  const after = children.findLastIndex((it) => same(it.name, child.name));
  const at = after >= 0 ? after + 1 : children.findIndex((it) => it.name === before);
  parent.children = children.toSpliced(at >= 0 ? at : children.length, 0, child);
  delete parent.text;
  return child;
}

/** The element at a path, which is made if need be. @param {Tag} tag @param {string} path */
export const ensure = (tag, path) =>
  names(path).reduce((parent, name) => find(parent, name) ?? append(parent, { name }), tag);

/** @param {Tag} tag @param {string} path @param {string | number} text */
export function setText(tag, path, text) {
  ensure(tag, path).text = String(text);
}

/** Makes these the elements at a path, where the old ones stood. @param {Tag} tag @param {string} path @param {Tag[]} items */
export function setAll(tag, path, items) {
  const [parent, name] = [ensure(tag, split(path)[0]), split(path)[1]];
  const children = parent.children ?? [];
  const others = children.filter((it) => !same(it.name, name));
  const at = children.findIndex((it) => same(it.name, name));
  parent.children = others.toSpliced(at >= 0 ? at : others.length, 0, ...items);
  delete parent.text;
}

/** @param {Tag} tag @param {string} path @param {(item: Tag) => boolean} isUnwanted */
export function removeAll(tag, path, isUnwanted) {
  const items = all(tag, path);
  if (items.some(isUnwanted))
    setAll(
      tag,
      path,
      items.filter((it) => !isUnwanted(it)),
    );
}

/** An element with text at each of these paths. @param {string} name @param {Record<string, string | number>} texts */
export function tagOf(name, texts) {
  /** @type {Tag} */
  const tag = { name };
  for (const [path, text] of Object.entries(texts)) setText(tag, path, text);
  return tag;
}

/** A setting's path, and that of the flag that turns it on. @param {Setting} setting */
export function pathsOf({ path }) {
  const at = path.indexOf("?");
  return { flag: path.slice(0, Math.max(at, 0)), path: path.slice(at + 1) };
}

/**
 * The settings of a shape with its groups dissolved, each with its whole path.
 * @param {Shape} shape @returns {Setting[]}
 */
export function leaves(shape, label = "") {
  if (shape.kind !== "group") return [{ default: "", initial: "", ...shape, path: "", label }];
  const known = dissolved.get(shape) ?? dissolve(shape);
  dissolved.set(shape, known);
  return known;
}

/** @type {WeakMap<Group, Setting[]>} */
const dissolved = new WeakMap();

/** @param {Group} shape @returns {Setting[]} */
function dissolve(shape) {
  return shape.of.flatMap((setting) => {
    if (setting.kind !== "group") return [setting];
    const outer = pathsOf(setting);
    const under = (/** @type {string} */ path) => [outer.path, path].filter(Boolean).join("/");
    const isAside = setting.of.length >= 4 && setting.of.every((it) => it.label.startsWith("Field for"));
    return leaves(setting).map((leaf) => {
      const inner = pathsOf(leaf);
      const flag = inner.flag ? under(inner.flag) : outer.flag;
      return { ...leaf, ...(isAside && { aside: setting.label }), path: `${flag && `${flag}?`}${under(inner.path)}` };
    });
  });
}

/**
 * The items of a list. Those of a zipped one have no element of their own, and are lent one.
 * @param {Tag} tag @param {Setting & { of: Shape }} list @returns {Tag[]}
 */
export function itemsOf(tag, list) {
  const { path } = pathsOf(list);
  if (list.kind !== "zipped") return all(tag, path);
  const columns = leaves(list.of).map((it) => all(tag, `${path}/${it.path}`));
  return columns[0].map((_, at) => ({ name: "item", children: columns.flatMap((column) => column[at] ?? []) }));
}

/** @param {Tag} tag @param {Setting & { of: Shape }} list @param {Tag[]} items */
export function setItems(tag, list, items) {
  const { path } = pathsOf(list);
  if (list.kind !== "zipped") return setAll(tag, path, items);
  const [parent, columns] = [ensure(tag, path), leaves(list.of)];
  const others = (parent.children ?? []).filter((child) => !columns.some((it) => same(it.path, child.name)));
  parent.children = [...items.flatMap((item) => columns.map((it) => ensure(item, it.path))), ...others];
  delete parent.text;
}

/**
 * Each place under an element where a setting of this kind has a value.
 * @param {Tag} tag @param {Shape} shape @param {Shape["kind"]} kind @returns {{ tag: Tag, label: string }[]}
 */
export function valuesOfKind(tag, shape, kind) {
  return leaves(shape).flatMap((setting) => {
    if (setting.kind === "list")
      return itemsOf(tag, setting).flatMap((item) =>
        valuesOfKind(item, setting.of, kind).map((it) => ({ ...it, label: "" })),
      );
    const found = setting.kind === kind ? find(tag, pathsOf(setting).path) : undefined;
    return found?.text ? [{ tag: found, label: setting.label }] : [];
  });
}
