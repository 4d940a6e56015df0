// Rows a second, over the course of a run.

import { duration, rate, s } from "./dom.js";

/** Rows arrive in batches, so finer spans would only show those. */
const SPANS = 30;

/** The rate in each span, at the span's end. @param {RunSummary} run @returns {Point[]} */
function rates({ samples }) {
  const stride = Math.ceil(samples.length / SPANS);
  const ends = [[0, 0], ...samples.filter((_, at) => (samples.length - 1 - at) % stride === 0)];
  const points = ends
    .slice(1)
    .map(([x, rows], at) => ({ x, y: (rows - ends[at][1]) / Math.max(x - ends[at][0], 0.001) }));
  return [{ x: 0, y: points[0]?.y ?? 0 }, ...points];
}

/** @param {Point[]} points @param {number} width @param {number} height */
function plot(points, width, height) {
  const end = Math.max(0.001, ...points.map((it) => it.x));
  const peak = Math.max(1, ...points.map((it) => it.y));
  const line = points.map(({ x, y }) => `${(x / end) * width},${height * (1 - y / peak)}`).join(" ");
  const area = s("polygon", { points: `0,${height} ${line} ${width},${height}` });
  return { end, peak, shapes: [area, s("polyline", { points: line })] };
}

/** @param {RunSummary} run */
export function sparkline(run) {
  return s(
    "svg",
    { class: "chart spark", viewBox: "-1 -1 102 22", "aria-hidden": "true" },
    plot(rates(run), 100, 20).shapes,
  );
}

/** @param {RunSummary} run */
export function chart(run, width = 900, height = 150) {
  const { end, peak, shapes } = plot(rates(run), width, height);
  const guides = [0, 0.5, 1].map((share) => [
    s("line", { x2: width, y1: height * (1 - share), y2: height * (1 - share) }),
    s("text", { x: -8, y: height * (1 - share) + 4, "text-anchor": "end" }, rate(peak * share, 1)),
    s(
      "text",
      { x: width * share, y: height + 18, "text-anchor": ["start", "middle", "end"][share * 2] },
      duration(end * share),
    ),
  ]);
  const label = `Throughput, at most ${rate(peak, 1)}`;
  return s(
    "svg",
    { class: "chart", role: "img", "aria-label": label, viewBox: `-60 -10 ${width + 66} ${height + 34}` },
    guides,
    shapes,
  );
}
