// Derived metrics: the box to type one in, and their plots above the tracks.
import type { DerivedMetric, Run, Series } from "../answers";
import { ask, latest, messageOf } from "../api";
import { ink } from "../colors";
import { button, type Child, facts, h, setChildren, textBox, titled } from "../dom";
import { extentOf, formatBrief, formatCount, formatMoment } from "../format";
import { live } from "../parts/live";
import { Surface } from "../parts/surface";
import { addTooltip, toast } from "../parts/tooltip";
import { selectedSpan } from "../run";
import { selection, selectionKeys, state, update, watch } from "../state";
import { drawScaleLabel } from "./draw";
import { zoomOnWheel } from "./input";
import { Scale } from "./viewport";

const bucketPx = 3;
const typingDelayMs = 250;
/** The name that is being typed at the end of an expression, in quotes or not. */
const unfinishedName = /(?:"[^"]*|[\w.]*)$/;

function drawSeries(surface: Surface, scale: Scale, series: Series): void {
  const { context, height } = surface;
  const [low, high] = extentOf(series.values);
  const [least, most] = [Math.min(0, low), Math.max(0, high)];
  const yOf = (value: number): number =>
    4 + (height - 6) * (1 - (value - least) / (most - least || 1));
  const [area, line] = [new Path2D(), new Path2D()];
  series.values.forEach((value, index) => {
    if (value === null) return;
    const left = Math.round(scale.xOf(series.origin + index * series.step));
    const right = Math.round(scale.xOf(series.origin + (index + 1) * series.step));
    area.rect(left, yOf(value), right - left, yOf(0) - yOf(value));
    line.moveTo(left, yOf(series.values[index - 1] ?? value));
    line.lineTo(left, yOf(value));
    line.lineTo(right, yOf(value));
  });
  context.fillStyle = ink("derived-wash");
  context.fill(area);
  context.strokeStyle = ink("derived");
  context.stroke(line);
  drawScaleLabel(surface, low <= high ? formatBrief(high) : "No values here", 10);
}

function plotRow(run: Run, metric: DerivedMetric, action: Child, life: AbortSignal): HTMLElement {
  let series: Series | null = null;
  let problem = "";
  const surface: Surface = new Surface("derived", life, ({ context, width, height }) => {
    const scale = new Scale(run, width);
    const span = selectedSpan();
    context.fillStyle = ink("danger");
    if (series) drawSeries(surface, scale, series);
    else surface.label(problem, 8, height / 2, width - 16);
    if (series && span) surface.markRange(scale.xOf(span[0]), scale.xOf(span[1]));
  });
  const show = (values: Series | null, message: string): void => {
    [series, problem] = [values, message];
    surface.element.ariaLabel = message || `The plot of ${metric.name}`;
    surface.redraw();
  };
  const load = latest(
    async () => {
      if (surface.width === 0) return;
      const window = new Scale(run, surface.width).question(bucketPx);
      show(await ask("derived", { ...selection(), ...window, expression: metric.expression }), "");
    },
    (message) => show(null, message),
  );
  surface.onResize(load);
  watch(life, [...selectionKeys, "view_from", "view_to"], () => {
    surface.redraw();
    load();
  });
  addTooltip(surface.element, ({ x }) => {
    const scale = new Scale(run, surface.width);
    const value = series?.values[Math.floor((scale.timeAt(x) - series.origin) / series.step)];
    const moment = formatMoment(scale.timeAt(x), scale.nsPerPx);
    return (
      typeof value === "number" &&
      facts([
        [metric.name, formatCount(value)],
        ["At", moment],
      ])
    );
  });
  zoomOnWheel(run, surface, true);
  const edit = (): void => update({ expression: metric.expression });
  const label = h("div", button(h("span", metric.name), edit, "text", metric.expression), action);
  return h("div.pinned-row", h("div.row-label", label), surface.element);
}

/** Splits "NAME := EXPRESSION". Without a name, the expression is its own. */
function parseDraft(text: string): DerivedMetric {
  const [, name, expression] = /^\s*([^"']+?)\s*:=\s*(.*)$/.exec(text) ?? [];
  return { name: name ?? text.trim(), expression: expression ?? text.trim() };
}

function suggestions(input: HTMLInputElement, list: HTMLElement): () => void {
  return latest(async () => {
    const isQuoting = input.value.split('"').length % 2 === 0;
    const typed = (isQuoting ? unfinishedName : /[\w.]*$/).exec(input.value)?.[0] ?? "";
    const { variables } = await ask("variables", { containing: typed.replace('"', "") });
    const items = variables.map(({ name, meaning }) => {
      const complete = (): void => {
        const quote = ['"', "'", "`"].find((mark) => !name.includes(mark)) ?? "";
        const spelled = /^[A-Za-z_][\w.]*$/.test(name) ? name : quote + name + quote;
        input.value = input.value.slice(0, input.value.length - typed.length) + spelled;
        input.focus();
        input.dispatchEvent(new Event("input"));
      };
      return button([h("code", name), h("span.muted", meaning)], complete);
    });
    const hint = h(
      "p.note",
      "+ − * / ( ), min, max and more. Enter saves it in the run; write NAME := … to name it.",
    );
    setChildren(list, hint, items);
  }, toast);
}

export function derivedMetrics(
  run: Run,
  life: AbortSignal,
): { editor: HTMLElement; plots: HTMLElement } {
  const input = textBox("Plot a metric, such as slices / seconds");
  const list = h("div.suggestions");
  const saved = h("div");
  let savedLife = new AbortController();
  let timer = 0;
  life.addEventListener("abort", () => savedLife.abort());

  function showSaved(): void {
    savedLife.abort();
    savedLife = new AbortController();
    const rows = run.derived.map((metric) => {
      const remove = button(
        "×",
        () => void save({ ...metric, expression: "" }),
        "toggle",
        "Remove it from the run",
      );
      return plotRow(run, metric, remove, savedLife.signal);
    });
    setChildren(saved, rows);
  }

  async function save({ name, expression }: DerivedMetric): Promise<void> {
    try {
      await ask("save_derived", { title: name, expression });
    } catch (problem) {
      toast(`Not saved. ${messageOf(problem)}`);
      return;
    }
    run.derived = run.derived.filter((metric) => metric.name !== name);
    if (expression) {
      run.derived.push({ name, expression });
      clearTimeout(timer);
      update({ expression: (input.value = "") });
      input.blur();
    }
    showSaved();
  }

  const suggest = suggestions(input, list);
  input.addEventListener("focus", suggest);
  input.addEventListener("input", () => {
    suggest();
    clearTimeout(timer);
    timer = setTimeout(() => update({ expression: input.value }, true), typingDelayMs);
  });
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && input.value.trim()) void save(parseDraft(input.value));
    if (event.key === "Escape") input.blur();
  });
  watch(life, ["expression"], () => (input.value = state.expression));
  const draft = live("draft", life, ["expression"], (draftLife) => {
    const metric = parseDraft(state.expression);
    const keep = button("Save", () => void save(metric), "link", "Save it in the run");
    return metric.expression && plotRow(run, metric, keep, draftLife);
  });
  showSaved();
  return {
    editor: h("div.expression", titled("Derived metric", h("i", "ƒ")), input, list),
    plots: h("div.pinned", saved, draft),
  };
}
