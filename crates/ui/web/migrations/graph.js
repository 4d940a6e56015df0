// Which migrations need which, from left to right.

import { count, s, shortened } from "../lib/dom.js";
import { standing } from "./actions.js";

const [WIDTH, HEIGHT, COLUMN, ROW] = [184, 48, 248, 72];
const GAP = COLUMN - WIDTH;

/** @param {string} id */
export const addressOf = (id) => `#${encodeURIComponent(`migration/${id}`)}`;

/** Each migration stands right of all that it needs. @param {Status[]} statuses In the order in which they run. */
function layOut(statuses) {
  /** @type {Map<string, Point>} */
  const places = new Map();
  /** @type {number[]} */
  const filled = [];
  for (const { id, required, optional } of statuses) {
    const x = Math.max(0, ...[...required, ...optional].map((other) => (places.get(other)?.x ?? -1) + 1));
    places.set(id, { x, y: filled[x] ?? 0 });
    filled[x] = (filled[x] ?? 0) + 1;
  }
  return {
    places,
    width: (filled.length - 1) * COLUMN + WIDTH + 4,
    height: Math.max(...filled) * ROW,
  };
}

/** @param {Point | undefined} from @param {Point | undefined} to @param {string} kind */
function edge(from, to, kind) {
  if (!from || !to) return null;
  const [x1, y1, x2, y2] = [
    from.x * COLUMN + WIDTH,
    from.y * ROW + HEIGHT / 2,
    to.x * COLUMN - 3,
    to.y * ROW + HEIGHT / 2,
  ];
  const curve = (/** @type {number} */ x, /** @type {number} */ y, /** @type {number} */ end) =>
    `C${x + 32} ${y} ${x + 29} ${end} ${x + GAP - 3} ${end}`;
  // An edge that skips a column runs between the rows, so that it never seems to end on the way.
  const lane = y1 + ROW / 2;
  const way =
    to.x - from.x > 1 ? `${curve(x1, y1, lane)}H${x2 - GAP + 3}${curve(x2 - GAP + 3, lane, y2)}` : curve(x1, y1, y2);
  return s("path", { class: `edge ${kind}`, d: `M${x1} ${y1}${way}m-6 -4l6 4-6 4` });
}

/** @param {Status[]} statuses */
export function graph(statuses) {
  const { places, width, height } = layOut(statuses);
  const edges = statuses.map((status) =>
    /** @type {const} */ (["required", "optional"]).map((kind) =>
      status[kind].map((id) => edge(places.get(id), places.get(status.id), kind)),
    ),
  );
  const nodes = statuses.map((status) => {
    const [{ x, y }, [text, tone]] = [places.get(status.id) ?? { x: 0, y: 0 }, standing(status)];
    return s(
      "a",
      { href: addressOf(status.id), class: tone, transform: `translate(${x * COLUMN} ${y * ROW})` },
      s("title", {}, `${status.id}: ${text}`),
      s("rect", { width: WIDTH, height: HEIGHT, rx: 9 }),
      s("circle", { cx: 16, cy: 17, r: 4 }),
      s("text", { x: 28, y: 21 }, shortened(status.id, 22)),
      s("text", { x: 28, y: 37, class: "counts" }, `${count(status.imported)} of ${count(status.total)}`),
    );
  });
  return s(
    "svg",
    { class: "graph", width, height, viewBox: `-2 -2 ${width} ${height}`, "aria-label": "Dependencies" },
    edges,
    nodes,
  );
}
