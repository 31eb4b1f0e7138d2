// Any column of a table plotted against any other, with the table below.
import type { Cell } from "../answers";
import { colorOfAmount, colorOfCategory, ink } from "../colors";
import { checkbox, type Child, choice, emptyState, facts, h, type Point, pointIn } from "../dom";
import { extentOf, formatBrief, formatCell, formatMetric, plural } from "../format";
import { state, update } from "../state";
import { type Axis, axisOf, categoriesOf, isNumeric, wantsLogarithm } from "./axis";
import { categoryLegend, rampLegend } from "./legend";
import { live } from "./live";
import { Surface } from "./surface";
import { type Column, table } from "./table";
import { addTooltip } from "./tooltip";

export type PlotRow = Map<string, Cell | undefined>;

export interface PlotData {
  rows: PlotRow[];
  units: Map<string, string>;
  /** The columns to list first, where they exist. */
  leading?: string[];
  /** The columns to start with, where they exist. */
  preferred: { x?: string; y?: string; by?: string };
  pick?: (row: PlotRow) => void;
  /** Points to join with a stepped line, such as the best so far, for the chosen columns. */
  steps?: (x: string, y: string) => [number, number][];
}

interface Chosen {
  x: string;
  y: string;
  by: string;
  logX: boolean;
  logY: boolean;
}

const margins = { left: 84, right: 24, top: 26, bottom: 46 };
const reachPx = 12;
const fewCategories = 10;
const noColumn = "(none)";

function show(data: PlotData, column: string, cell: Cell | undefined): string {
  const unit = data.units.get(column);
  return typeof cell === "number" && unit ? formatMetric(cell, unit) : formatCell(cell);
}

function coloring(data: PlotData, column: string): [(row: PlotRow) => string, Child] {
  const cells = data.rows.map((row) => row.get(column));
  const labels = categoriesOf(cells);
  if (labels.length === 0) return [() => ink("accent"), null];
  if (labels.length > fewCategories && isNumeric(cells)) {
    const [least, most] = extentOf(cells as number[]);
    const unit = data.units.get(column);
    return [
      (row) => colorOfAmount((Number(row.get(column)) - least) / (most - least)),
      rampLegend(formatBrief(least, unit), formatBrief(most, unit)),
    ];
  }
  if (labels.length > fewCategories) {
    // The legend has room for few, so the commonest come first.
    const counts = new Map<string, number>();
    for (const label of cells.map(formatCell)) counts.set(label, (counts.get(label) ?? 0) + 1);
    labels.sort((a, b) => (counts.get(b) ?? 0) - (counts.get(a) ?? 0));
  }
  const numbers = new Map(labels.map((label, index) => [label, index]));
  const colorOf = (row: PlotRow): string => {
    const number = numbers.get(formatCell(row.get(column)));
    return number === undefined ? ink("faint") : colorOfCategory(number);
  };
  return [colorOf, categoryLegend(labels.map((label, index) => [label, colorOfCategory(index)]))];
}

function pixelOf(surface: Surface, x: number, y: number): Point {
  return {
    x: margins.left + x * (surface.width - margins.left - margins.right),
    y: margins.top + (1 - y) * (surface.height - margins.top - margins.bottom),
  };
}

function drawAxes(surface: Surface, xAxis: Axis, yAxis: Axis, chosen: Chosen): void {
  const { context, width, height } = surface;
  const [low, high] = [pixelOf(surface, 0, 0), pixelOf(surface, 1, 1)];
  context.textAlign = "right";
  for (const { position, label } of yAxis.ticks(height / 50)) {
    const y = Math.round(pixelOf(surface, 0, position).y);
    context.fillStyle = ink("grid");
    context.fillRect(low.x, y, high.x - low.x, 1);
    context.fillStyle = ink("muted");
    surface.label(label, low.x - 8, y, margins.left - 12);
  }
  context.textAlign = "center";
  const xTicks = xAxis.ticks(width / 110);
  for (const { position, label } of xTicks) {
    const x = Math.round(pixelOf(surface, position, 0).x);
    context.fillStyle = ink("grid");
    context.fillRect(x, high.y, 1, low.y - high.y);
    context.fillStyle = ink("muted");
    surface.label(label, x, low.y + 13, (high.x - low.x) / xTicks.length - 8);
  }
  context.fillStyle = ink("text");
  context.fillText(`${chosen.x} →`, (low.x + high.x) / 2, height - 12);
  context.textAlign = "left";
  context.fillText(`↑ ${chosen.y}`, 12, 12);
}

function scatter(data: PlotData, chosen: Chosen, life: AbortSignal): Child {
  const axisFor = (column: string, logarithmic: boolean): Axis => {
    const cells = data.rows.map((row) => row.get(column));
    return axisOf(cells, logarithmic, data.units.get(column));
  };
  const [xAxis, yAxis] = [axisFor(chosen.x, chosen.logX), axisFor(chosen.y, chosen.logY)];
  const [colorOf, legend] = coloring(data, chosen.by);
  const place = (x: Cell | undefined, y: Cell | undefined): Point =>
    pixelOf(surface, xAxis.position(x), yAxis.position(y));
  let points: (Point & { row: PlotRow })[] = [];
  const surface: Surface = new Surface("scatter", life, ({ context }) => {
    drawAxes(surface, xAxis, yAxis, chosen);
    points = data.rows
      .map((row) => ({ ...place(row.get(chosen.x), row.get(chosen.y)), row }))
      .filter(({ x, y }) => Number.isFinite(x + y));
    const isCrowded = points.length > 500;
    context.globalAlpha = isCrowded ? 0.55 : 0.9;
    for (const { x, y, row } of points) {
      context.fillStyle = colorOf(row);
      context.beginPath();
      context.arc(x, y, isCrowded ? 2.2 : 4.5, 0, 2 * Math.PI);
      context.fill();
    }
    context.globalAlpha = 1;
    const steps = (data.steps?.(chosen.x, chosen.y) ?? []).map(([x, y]) => place(x, y));
    context.beginPath();
    steps.forEach(({ x, y }, index) => {
      context.lineTo(x, steps[index - 1]?.y ?? y);
      context.lineTo(x, y);
    });
    context.strokeStyle = ink("text");
    context.stroke();
  });
  const rowAt = (at: Point): PlotRow | undefined => {
    const distance = (point: Point): number => Math.hypot(point.x - at.x, point.y - at.y);
    const near = points.filter((point) => distance(point) < reachPx);
    return near.sort((a, b) => distance(a) - distance(b))[0]?.row;
  };
  addTooltip(surface.element, (at) => {
    const row = rowAt(at);
    if (!row) return null;
    const keys = [...new Set([chosen.x, chosen.y, chosen.by, ...row.keys()])].slice(0, 14);
    return facts(keys.map((key) => [key, show(data, key, row.get(key))]));
  });
  surface.element.addEventListener("click", (event) => {
    const row = rowAt(pointIn(surface.element, event));
    if (row) data.pick?.(row);
  });
  return [surface.element, legend && h("div.legend.wrapping", legend)];
}

function dataTable(data: PlotData, columns: string[]): HTMLElement {
  const described = columns.map((column): Column<PlotRow> => {
    const numeric = isNumeric(data.rows.map((row) => row.get(column)));
    return {
      title: column,
      kind: numeric ? "number" : undefined,
      value: (row) =>
        numeric ? Number(row.get(column) ?? -Infinity) : formatCell(row.get(column)),
      show: (row) => show(data, column, row.get(column)),
    };
  });
  return h("div.scroll.data-table", table(described, data.rows, data.pick));
}

export function plot(data: PlotData, life: AbortSignal): Child {
  const filled = (row: PlotRow): string[] => [...row.keys()].filter((key) => row.get(key) !== null);
  const present = new Set(data.rows.flatMap(filled));
  const columns = [...new Set([...(data.leading ?? []), ...present])].filter((key) =>
    present.has(key),
  );
  if (columns.length === 0) return emptyState("Nothing to plot", "This table has no rows.");
  const numeric = columns.filter((column) => isNumeric(data.rows.map((row) => row.get(column))));
  const first = (...wanted: (string | undefined)[]): string =>
    wanted.find((column) => column === noColumn || columns.includes(column ?? "")) ?? noColumn;
  const picture = live("plot", life, ["x", "y", "by", "log_x", "log_y"], (pictureLife) => {
    const x = first(state.x, data.preferred.x, columns[0]);
    const y = first(state.y, data.preferred.y, numeric.at(-1), columns[0]);
    const isLogarithmic = (column: string, given: number | null): boolean =>
      given === null ? wantsLogarithm(data.rows.map((row) => row.get(column))) : given > 0;
    const by = first(state.by, data.preferred.by);
    const chosen = {
      x,
      y,
      by,
      logX: isLogarithmic(x, state.log_x),
      logY: isLogarithmic(y, state.log_y),
    };
    const lacking = data.rows.filter((row) => !formatCell(row.get(x)) || !formatCell(row.get(y)));
    const controls = h(
      "div.toolbar",
      choice("Plot", columns, chosen.y, (y) => update({ y })),
      checkbox("log y", chosen.logY, (on) => update({ log_y: Number(on) })),
      choice("against", columns, chosen.x, (x) => update({ x })),
      checkbox("log x", chosen.logX, (on) => update({ log_x: Number(on) })),
      choice("Colour by", [noColumn, ...columns], chosen.by, (by) => update({ by })),
      lacking.length > 0 && h("span.muted", `No value to plot in ${plural(lacking.length, "row")}`),
    );
    return [controls, scatter(data, chosen, pictureLife)];
  });
  return [picture, dataTable(data, columns)];
}
