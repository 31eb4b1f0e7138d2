// One finding, with its figure, its advice and its place in the code.
import type { Finding } from "../answers";
import { button, type Child, h, titled } from "../dom";
import { baseName, formatShare } from "../format";
import { update } from "../state";

/** Findings are worded for a terminal, with commands between backquotes. */
function withCode(text: string): Child {
  return text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
}

export function findingItem(finding: Finding, ...more: Child[]): HTMLElement {
  const { function: name, file, line, predicted_speedup: speedup, share } = finding;
  const hasGain = typeof speedup === "number" && speedup > 1;
  const figure = hasGain ? `${speedup.toFixed(speedup < 10 ? 2 : 0)}×` : formatShare(share);
  const show = (): void => update({ tab: "flame", name: name ?? "", exact: true, node: 0 });
  const where = [
    name && button(name, show, "link", "Show it in the flame graph"),
    file && titled(file, h("span.muted", ` ${baseName(file)}${line ? `:${line}` : ""}`)),
  ];
  return h(
    "li",
    h(
      "div.figure",
      (hasGain || share > 0) && [h("b", figure), h("small", hasGain ? "to gain" : "of the time")],
    ),
    h(
      "div",
      h("p", withCode(finding.summary)),
      finding.advice && h("p.advice", withCode(finding.advice)),
      where.some(Boolean) && h("p.where", where),
      more,
    ),
  );
}
