// The shapes of hops.

/** From a step's middle to its edge. */
export const HALF = 22;
const BEND = 110;

/** @param {Point} point @param {number} angle @param {number} length */
const away = ({ x, y }, angle, length) => ({ x: x + length * Math.cos(angle), y: y + length * Math.sin(angle) });
/** @param {Point} from @param {Point} to */
const heading = (from, to) => Math.atan2(to.y - from.y, to.x - from.x);

/** @param {Point} from @param {Point} to @param {Point} other */
function isInTheWay(from, to, other) {
  const [dx, dy, x, y] = [to.x - from.x, to.y - from.y, other.x - from.x, other.y - from.y];
  const along = (x * dx + y * dy) / (dx * dx + dy * dy);
  return along > 0 && along < 1 && Math.hypot(x - along * dx, y - along * dy) < HALF / 2;
}

/**
 * An arrow between two steps, and its middle. It bends around a step that would hide it.
 * @param {Point} from @param {Point} to @param {Point[]} others
 */
export function arrow(from, to, others = [], gap = HALF + 7) {
  const middle = { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 };
  const bend = others.some((other) => isInTheWay(from, to, other)) ? BEND : 0;
  const [control, apex] = [bend, bend * 0.55].map((length) => away(middle, heading(from, to) - Math.PI / 2, length));
  const back = heading(to, control);
  const tip = away(to, back, gap);
  const points = [
    away(from, heading(from, control), HALF + 5),
    control,
    tip,
    away(tip, back + 0.5, 8),
    away(tip, back - 0.5, 8),
  ];
  const [start, via, end, left, right] = points.map(({ x, y }) => `${x} ${y}`);
  return { path: `M${start}Q${via} ${end}M${left}L${end}L${right}`, middle: apex };
}
