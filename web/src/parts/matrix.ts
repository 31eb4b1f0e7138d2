// A square matrix as a heat map.
import { ink } from "../colors";
import { facts, h, type Point, styled } from "../dom";
import { extentOf } from "../format";
import { Surface } from "./surface";
import { addTooltip } from "./tooltip";

export interface Matrix {
  labels: string[];
  rowTitle: string;
  columnTitle: string;
  valueAt: (row: number, column: number) => number;
  format: (value: number) => string;
}

const marginPx = 44;
const largestSidePx = 320;
const largestCellPx = 72;
const valueCellPx = 56;
const labelGapPx = 20;

/** Colours follow the square root, so that small amounts show beside a heavy diagonal. */
export function heatMap(matrix: Matrix, life: AbortSignal): HTMLElement {
  const { labels, valueAt } = matrix;
  const cell = Math.min(largestCellPx, largestSidePx / labels.length);
  const side = cell * labels.length;
  const most = extentOf(
    labels.flatMap((_, row) => labels.map((_, column) => valueAt(row, column))),
  )[1];
  const surface: Surface = new Surface("matrix", life, ({ context }) => {
    const middleOf = (index: number): number => marginPx + (index + 0.5) * cell;
    const size = cell > 8 ? cell - 2 : cell;
    context.textAlign = "center";
    labels.forEach((label, row) => {
      for (let column = 0; column < labels.length; column++) {
        const value = valueAt(row, column);
        const amount = Math.sqrt(value / most);
        context.fillStyle = ink(value > 0 ? "accent" : "page");
        context.globalAlpha = value > 0 ? 0.08 + 0.92 * amount : 1;
        context.fillRect(marginPx + column * cell, marginPx + row * cell, size, size);
        context.globalAlpha = 1;
        context.fillStyle = ink(amount > 0.65 ? "surface" : "text");
        if (value > 0 && cell >= valueCellPx) {
          surface.label(matrix.format(value), middleOf(column), middleOf(row), cell);
        }
      }
      if (row % Math.ceil(labelGapPx / cell) !== 0) return;
      context.fillStyle = ink("text");
      context.fillText(label, middleOf(row), marginPx - 10);
      context.fillText(label, marginPx - 12, middleOf(row));
    });
    context.fillStyle = ink("muted");
    context.fillText(matrix.columnTitle, marginPx + side / 2, 10);
    context.rotate(-Math.PI / 2);
    context.fillText(matrix.rowTitle, -marginPx - side / 2, 10);
  });
  addTooltip(surface.element, ({ x, y }: Point) => {
    const [row, column] = [Math.floor((y - marginPx) / cell), Math.floor((x - marginPx) / cell)];
    if (labels[row] === undefined || labels[column] === undefined) return null;
    const ends = facts([
      [matrix.rowTitle, labels[row]],
      [matrix.columnTitle, labels[column]],
    ]);
    return [h("b", matrix.format(valueAt(row, column))), ends];
  });
  const length = `${marginPx + side + 8}px`;
  return styled({ width: length, height: length, margin: "auto" }, surface.element);
}
