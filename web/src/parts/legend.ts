// Legends for colours.
import { rampGradient } from "../colors";
import { type Child, h, styled, swatch, titled } from "../dom";

const entryLimit = 12;

export function rampLegend(least: string, most: string): Child {
  return h("span", least, styled({ background: rampGradient }, h("span.ramp")), most);
}

export function categoryLegend(entries: [label: string, color: string][]): Child {
  const shown = entries.slice(0, entryLimit);
  return [
    shown.map(([label, color]) => titled(label, h("span.entry", swatch(color), label))),
    entries.length > entryLimit && h("span", `and ${entries.length - entryLimit} more`),
  ];
}
