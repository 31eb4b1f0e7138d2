// What the views of the call tree share: the choice of metric, and what to say when it is empty.
import type { Measured, Run } from "../answers";
import { type Child, choice, emptyState, h } from "../dom";
import { formatMetric } from "../format";
import { hasSelection, state, update } from "../state";

export function metricBar(run: Run, measured: Measured, ...more: Child[]): HTMLElement {
  return h(
    "div.toolbar",
    choice("Metric", run.metric_names, measured.metric, (metric) => update({ metric, node: 0 })),
    h("span.total", h("b", formatMetric(measured.total, measured.unit)), " in all"),
    more,
    measured.caveat && h("span.caveat", measured.caveat),
  );
}

export function nothingMeasured(): HTMLElement {
  const hint = hasSelection()
    ? "Widen the selection, press Esc to clear it, or choose another metric."
    : "Choose another metric.";
  return emptyState(`No ${state.metric || "cost"} here`, hint);
}

export function noMetrics(): HTMLElement {
  return emptyState(
    "This run has no call stacks",
    "Record a program with ",
    h("code", "perfwright record -- COMMAND"),
    ", or import a profile.",
  );
}
