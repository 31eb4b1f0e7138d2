// An axis of a plot: numbers on a linear or logarithmic scale, or categories.
import type { Cell } from "../answers";
import { extentOf, formatBrief, formatCell, ticksOf } from "../format";

export interface Axis {
  /** From 0 to 1, or NaN for a value that has no place. */
  position: (cell: Cell | undefined) => number;
  ticks: (count: number) => { position: number; label: string }[];
}

const padding = 0.04;

export function isNumeric(cells: (Cell | undefined)[]): boolean {
  return cells.every((cell) => cell === null || cell === undefined || typeof cell === "number");
}

export function categoriesOf(cells: (Cell | undefined)[]): string[] {
  const labels = [...new Set(cells.map(formatCell))].filter(Boolean);
  return labels.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
}

/** Whether a linear scale would squeeze most of the values against its start. */
export function wantsLogarithm(cells: (Cell | undefined)[]): boolean {
  const numbers = cells.filter((cell) => typeof cell === "number").sort((a, b) => a - b);
  const at = (part: number): number => numbers[Math.floor(part * (numbers.length - 1))] ?? 0;
  return at(0.02) > 0 && at(1) > 50 * at(0.5);
}

function categoryAxis(cells: (Cell | undefined)[]): Axis {
  const labels = categoriesOf(cells);
  const places = new Map(labels.map((label, index) => [label, (index + 0.5) / labels.length]));
  return {
    position: (cell) => places.get(formatCell(cell)) ?? NaN,
    ticks: (count) =>
      [...places]
        .filter((_, index) => index % Math.ceil(labels.length / count) === 0)
        .map(([label, position]) => ({ label, position })),
  };
}

function logarithmicTicks(least: number, most: number, count: number): number[] {
  const stride = Math.ceil((most - least) / count);
  const factors = (most - least) * 3 <= count ? [1, 2, 5] : [1];
  const ticks: number[] = [];
  for (let power = Math.floor(least); power <= most; power += stride) {
    ticks.push(...factors.map((factor) => factor * 10 ** power));
  }
  return ticks.filter((tick) => tick >= 10 ** least && tick <= 10 ** most);
}

export function axisOf(cells: (Cell | undefined)[], logarithmic: boolean, unit?: string): Axis {
  if (!isNumeric(cells)) return categoryAxis(cells);
  const scaled = (cell: Cell | undefined): number => {
    if (typeof cell !== "number") return NaN;
    return !logarithmic ? cell : cell > 0 ? Math.log10(cell) : NaN;
  };
  const [low, high] = extentOf(cells.map(scaled));
  const margin = padding * (high - low || Math.abs(high) || 1);
  const [least, most] = [low - margin, high + margin];
  const position = (cell: Cell | undefined): number => (scaled(cell) - least) / (most - least);
  const isWhole = cells.every((cell) => typeof cell !== "number" || Number.isInteger(cell));
  const values = (count: number): number[] => {
    if (low > high) return [];
    if (!logarithmic) return ticksOf(least, most, count)[0];
    return most - least >= 1
      ? logarithmicTicks(least, most, count)
      : ticksOf(10 ** least, 10 ** most, count)[0];
  };
  return {
    position,
    ticks: (count) =>
      values(count)
        .filter((value) => !isWhole || Number.isInteger(value))
        .map((value) => ({ position: position(value), label: formatBrief(value, unit) })),
  };
}
