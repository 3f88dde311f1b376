// The design of each chart.

import { chart } from "./chart.js";

const number = (field, axis, more) => ({ field, type: "quantitative", axis: { title: null, tickCount: 4, ...axis }, ...more });
const told = (field, title, format) => ({ field, type: "quantitative", title, format });
const ROWS = { name: "rows" };
const LINE = { type: "line", strokeWidth: 2, strokeJoin: "round", interpolate: "monotone" };
const hover = (tooltip) => ({ mark: { type: "rule", strokeWidth: 14, opacity: 0 }, encoding: { y: { value: 0 }, y2: { value: "height" }, tooltip } });

/** Rows have `at` in milliseconds, and `value`. `tick` is the shortest time that `clock` tells apart. */
export function overTime(name, rows, { format, clock, tick, step, colour = "var(--accent)" }) {
  const y = number("value", { format, tickCount: 3, tickMinStep: step, minExtent: 38 });
  return chart(`${name} over time`, {
    height: 120,
    data: ROWS,
    encoding: { x: { field: "at", type: "temporal", axis: { title: null, format: clock, tickCount: 4, labelExpr: `time(datum.value) % ${tick} ? "" : datum.label` } } },
    layer: [
      { mark: { type: "area", interpolate: "monotone", opacity: 0.1, color: colour }, encoding: { y } },
      { mark: { ...LINE, color: colour }, encoding: { y } },
      { mark: { type: "circle", size: rows.length < 20 ? 30 : 0, opacity: 1, color: colour }, encoding: { y } },
      hover([{ field: "at", type: "temporal", title: "Time", format: clock }, told("value", name, format)]),
    ],
  }, { rows });
}

export const sparkline = (name, rows) =>
  chart(`${name} over its life`, {
    height: 28,
    autosize: "none",
    data: ROWS,
    mark: { ...LINE, strokeWidth: 1.5 },
    encoding: { x: number("views", {}, { axis: null, scale: { nice: false, zero: false } }), y: number("rate", {}, { axis: null }) },
  }, { rows });

/** Rows have `views`, `rate`, `low` and `high`. */
export function life(measure, rows, threshold, retiredAt) {
  const x = number("views", { title: "Views so far", format: ",~f", tickCount: 6 }, { scale: { nice: false } });
  const y = (field) => number(field, { format: measure.axis, tickCount: 5 });
  const tooltip = [told("views", "Views so far", ",.0f"), told("rate", measure.name, measure.axis)];
  const label = { type: "text", fontSize: 12, fontWeight: 600, align: "right", dx: -6 };
  const ends = { data: { name: "ends" } };
  const data = {
    rows,
    ...(threshold !== null && { bar: [{ rate: threshold }] }),
    ...(retiredAt.length > 0 && { ends: retiredAt.map((views, at) => ({ views, latest: at === 0 })) }),
  };
  return chart(`${measure.name} over this item's views`, {
    height: 300,
    data: ROWS,
    layer: [
      { mark: { type: "area", interpolate: "monotone", opacity: 0.16 }, encoding: { x, y: y("low"), y2: { field: "high" } } },
      { mark: LINE, encoding: { x, y: y("rate") } },
      { data: { name: "bar" }, mark: { type: "rule", color: "var(--muted)", strokeWidth: 1.5, strokeDash: [5, 4] }, encoding: { y: y("rate") } },
      { ...ends, mark: { type: "rule", color: "var(--worn)", strokeWidth: 2 }, encoding: { x } },
      { ...ends, transform: [{ filter: "datum.latest" }], mark: { ...label, color: "var(--worn)", text: "Retired", y: 10 }, encoding: { x } },
      { encoding: { x }, layer: [hover(tooltip)] },
    ].filter((layer) => data[layer.data?.name ?? "rows"]),
  }, data);
}

/** Weights relative to the first, which is 1. */
export const weights = (title, values) =>
  chart(`Clicks by ${title.toLowerCase()}`, {
    height: 210,
    data: ROWS,
    mark: { type: "bar", cornerRadiusEnd: 4, opacity: 0.85 },
    encoding: {
      x: { field: "number", type: "ordinal", title, scale: { paddingInner: 0.45, paddingOuter: 0.3 } },
      y: number("weight", { format: ".0%" }),
      tooltip: [told("number", title, "d"), told("weight", "Clicks, against the first", ".0%")],
    },
  }, { rows: values.map((weight, at) => ({ number: at + 1, weight })) });

/** Rows have `name`, `lift`, `low` and `high`. */
export function lifts(control, rows) {
  const y = { field: "name", type: "nominal", sort: null, axis: { title: null, labelLimit: 110, labelFontSize: 13, labelColor: "var(--ink)" } };
  const x = (field) => number(field, { title: `Lift over ${control}, with its 95% interval`, titleLimit: 280, format: "+.1~%", grid: true, tickCount: 6 });
  return chart(`Lift over ${control}`, {
    height: 56 + 40 * rows.length,
    data: ROWS,
    layer: [
      { mark: { type: "bar", height: 14, cornerRadius: 7, opacity: 0.28 }, encoding: { y, x: x("low"), x2: { field: "high" } } },
      { mark: { type: "circle", size: 130, opacity: 1 }, encoding: { y, x: x("lift") } },
      { data: { values: [{ lift: 0 }] }, mark: { type: "rule", color: "var(--muted)", strokeWidth: 1.5 }, encoding: { x: x("lift") } },
    ],
  }, { rows });
}
