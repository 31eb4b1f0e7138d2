// The flame graph of the selection, or its difference from another run.
import type { Flame, FlameFrame, Run } from "../answers";
import { ask } from "../api";
import { colorOfChange, colorOfKind, familyOf, ink } from "../colors";
import {
  button,
  checkbox,
  type Child,
  choice,
  facts,
  h,
  type Point,
  pointIn,
  styled,
} from "../dom";
import { extentOf, formatMetric, formatShare } from "../format";
import { categoryLegend } from "../parts/legend";
import { live } from "../parts/live";
import { metricBar, noMetrics, nothingMeasured } from "../parts/metric_bar";
import { runLabels } from "../parts/run_labels";
import { sourcePanel } from "../parts/source";
import { Surface } from "../parts/surface";
import { addTooltip } from "../parts/tooltip";
import { type Key, selection, selectionKeys, state, update } from "../state";

const rowPx = 20;

/** A frame with its place, as parts of the picture's width. */
interface Placed {
  frame: FlameFrame;
  left: number;
  width: number;
}

function baseOf(flame: Flame, frame: FlameFrame): number {
  return (frame.base_total ?? 0) * (flame.base_weight ?? 1);
}

/** In a difference a frame is as wide as both runs together, so what vanished still shows. */
function place(flame: Flame): Placed[] {
  const weightOf = (frame: FlameFrame): number =>
    Math.abs(frame.total) + Math.abs(baseOf(flame, frame));
  const focus = flame.frames[flame.focus_depth];
  const whole = focus ? weightOf(focus) : 1;
  const nextLeft: number[] = [];
  return flame.frames.map((frame) => {
    const width = frame.depth <= flame.focus_depth ? 1 : weightOf(frame) / whole;
    const left = nextLeft[frame.depth] ?? 0;
    nextLeft[frame.depth] = left + width;
    nextLeft[frame.depth + 1] = left;
    return { frame, left, width };
  });
}

function colorOf(flame: Flame, frame: FlameFrame): string {
  if (flame.base_weight === undefined) return colorOfKind(frame);
  const base = baseOf(flame, frame);
  return colorOfChange((frame.total - base) / (Math.max(frame.total, base) || 1));
}

function describe(flame: Flame, frame: FlameFrame): Child {
  const amount = (value: number): string =>
    `${formatMetric(value, flame.unit)} (${formatShare(value / flame.total)})`;
  const entries: [string, Child][] = [
    ["Total", amount(frame.total)],
    ["Self", amount(frame.self)],
    ["Kind", frame.kind && familyOf(frame.kind)],
  ];
  if (frame.base_total !== undefined) {
    const base = baseOf(flame, frame);
    const change = `${frame.total >= base ? "+" : ""}${formatShare(frame.total / base - 1)}`;
    entries.push(
      ["Base total", formatMetric(frame.base_total, flame.unit)],
      ["Base self", formatMetric(frame.base_self ?? 0, flame.unit)],
      [state.by_share ? "Change of share" : "Change", base === 0 ? "new" : change],
    );
  }
  return [h("b", frame.name), facts(entries)];
}

function picture(flame: Flame, life: AbortSignal): HTMLElement {
  const placed = place(flame);
  const depth = extentOf(flame.frames.map((frame) => frame.depth))[1] + 1;
  const needle = state.name.toLowerCase();
  const matches = (name: string): boolean =>
    state.exact ? name === state.name : needle !== "" && name.toLowerCase().includes(needle);
  const surface: Surface = new Surface("flame", life, ({ context, width, height }) => {
    for (const { frame, left, width: share } of placed) {
      const y = frame.depth * rowPx - scroller.scrollTop;
      const [x, size] = [left * width, share * width];
      if (y < -rowPx || y > height) continue;
      context.globalAlpha = frame.depth < flame.focus_depth ? 0.45 : 1;
      context.fillStyle = colorOf(flame, frame);
      context.fillRect(x, y, size > 3 ? size - 1 : size, rowPx - 1);
      context.globalAlpha = 1;
      context.fillStyle = ink("text");
      if (matches(frame.name)) context.fillRect(x, y + rowPx - 3, Math.max(1, size - 1), 2);
      if (size > 24) surface.label(frame.name, x + 5, y + rowPx / 2, size - 9);
    }
  });
  const spacer = styled({ height: `${depth * rowPx + 8}px` }, h("div.spacer"));
  const scroller = h("div.scroller", surface.element, spacer);
  scroller.addEventListener("scroll", surface.redraw);
  surface.onFirstSize(() => (scroller.scrollTop = Math.max(0, flame.focus_depth - 6) * rowPx));
  const frameAt = ({ x, y }: Point): FlameFrame | undefined => {
    const [row, share] = [Math.floor((y + scroller.scrollTop) / rowPx), x / surface.width];
    return placed.find(
      ({ frame, left, width }) => frame.depth === row && share >= left && share < left + width,
    )?.frame;
  };
  addTooltip(surface.element, (at) => {
    const frame = frameAt(at);
    return frame && describe(flame, frame);
  });
  surface.element.addEventListener("click", (event) => {
    const frame = frameAt(pointIn(surface.element, event));
    if (frame?.node === undefined) return;
    const hasSource = frame.has_source === true || frame.kind.startsWith("gpu_");
    update({ node: frame.node, function: hasSource ? (frame.function ?? 0) : 0 });
  });
  return h("div.padded", scroller);
}

function legend(flame: Flame): HTMLElement {
  if (flame.base_weight !== undefined) {
    const entries = categoryLegend([
      ["Less than the base", colorOfChange(-0.6)],
      ["The same", colorOfChange(0)],
      ["More", colorOfChange(0.6)],
    ]);
    return h("div.legend", entries);
  }
  const kinds = flame.frames.map(({ kind }) => kind).filter(Boolean);
  const families = new Map(kinds.map((kind) => [familyOf(kind), colorOfKind({ name: "", kind })]));
  return h("div.legend", categoryLegend([...families]));
}

function comparison(run: Run): Child {
  const others = runLabels(run.paths)
    .map((label, index): [string, string] => [String(index), label])
    .filter((_, index) => index !== state.run);
  const choose = (index: string): void => update({ base: index ? +index : null });
  return [
    others.length > 0 &&
      choice("Compare with", [["", "nothing"], ...others], String(state.base ?? ""), choose),
    state.base !== null &&
      checkbox("as shares of each run", state.by_share, (by_share) => update({ by_share })),
  ];
}

export function flameView(run: Run, life: AbortSignal): HTMLElement {
  if (run.metric_names.length === 0) return noMetrics();
  const keys: Key[] = [...selectionKeys, "metric", "node", "base", "by_share"];
  const graph = live("column", life, keys, async (graphLife) => {
    const { metric, node, base, by_share } = state;
    const flame = await ask("flame", { ...selection(), metric, node, base, by_share });
    const zoomOut =
      node !== 0 && button("Zoom out", () => update({ node: 0, function: 0 }), "plain");
    const focus = flame.frames[flame.focus_depth];
    return [
      metricBar(run, flame, comparison(run), zoomOut, legend(flame)),
      focus?.total || focus?.base_total ? picture(flame, graphLife) : nothingMeasured(),
    ];
  });
  return h("div.split", graph, sourcePanel(life));
}
