// A line chart of evenly spaced samples.

import { h, svg } from "./dom.js";
import { clock } from "./format.js";

const [WIDTH, HEIGHT] = [600, 100];

/**
 * The least round number that is no less than `value`, and whose half is whole.
 * @param {number} value
 */
function ceiling(value) {
  if (value <= 2) return 2;
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

/**
 * @param {object} series
 * @param {string} series.title
 * @param {{time: number, value: number}[]} series.points at least two, oldest first
 * @param {(value: number) => string} series.format
 * @param {number} [series.limit] a quota, drawn once the line comes near it
 * @param {(time: number) => string} [series.when]
 * @param {number} [series.total] shown in place of the last value
 */
export function chart({ title, points, format, limit, when = clock, total }) {
  const [first, last] = [points[0], points[points.length - 1]];
  const peak = Math.max(...points.map(({ value }) => value));
  const drawnLimit = limit !== undefined && limit <= peak * 2 ? limit : null;
  const top = ceiling(Math.max(peak, drawnLimit ?? 0));
  const step = WIDTH / (points.length - 1);
  const y = (/** @type {number} */ value) => (HEIGHT * (1 - value / top)).toFixed(1);
  const line = points.map(({ value }, index) => `${(index * step).toFixed(1)},${y(value)}`).join(" ");
  const rule = (/** @type {number} */ value, /** @type {string} */ kind) =>
    svg("line", { class: kind, x1: 0, x2: WIDTH, y1: y(value), y2: y(value) });

  const plot = svg(
    "svg",
    {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `${title} since ${when(first.time)}: now ${format(last.value)}, at most ${format(peak)}`,
    },
    [0, top / 2, top].map((value) => rule(value, "grid")),
    svg("polygon", { class: "area", points: `0,${HEIGHT} ${line} ${WIDTH},${HEIGHT}` }),
    svg("polyline", { class: "line", points: line }),
    drawnLimit !== null && rule(drawnLimit, "limit"),
    points.map(({ time, value }, index) => {
      const [left, right] = [Math.max(0, (index - 0.5) * step), Math.min(WIDTH, (index + 0.5) * step)];
      const reading = svg("title", {}, `${format(value)} at ${when(time)}`);
      return svg("rect", { class: "sample", x: left, width: right - left, height: HEIGHT }, reading);
    }),
  );
  return h(
    "figure",
    { class: "card chart" },
    h(
      "figcaption",
      {},
      h("span", { class: "muted" }, title),
      drawnLimit !== null && h("span", { class: "legend" }, `Quota ${format(drawnLimit)}`),
      h("strong", {}, format(total ?? last.value)),
    ),
    h(
      "div",
      { class: "axis y", "aria-hidden": "true" },
      [top, top / 2, 0].map((value) => h("span", {}, value ? format(value) : 0)),
    ),
    plot,
    h(
      "div",
      { class: "axis x", "aria-hidden": "true" },
      [first, last].map(({ time }) => h("span", {}, when(time))),
    ),
  );
}
