// On the overview of a search: the best configuration, its gain, and the parameters that mattered.
import type { Cells, Run } from "../answers";
import { ask } from "../api";
import { button, card, type Child, facts, h, meter } from "../dom";
import { formatCell, formatMetric, formatShare, plural } from "../format";
import { update } from "../state";

const parameterPrefix = "param.";

function bestFacts(run: Run, best: Cells): Child {
  const times = (key: string): string => `${Number(best[key]).toFixed(2)}×`;
  const interval =
    typeof best.gain_low === "number" && ` (${times("gain_low")} to ${times("gain_high")})`;
  const objective = formatMetric(Number(best.objective), formatCell(run.provenance["tune.unit"]));
  const parameters = Object.entries(best)
    .filter(([key]) => key.startsWith(parameterPrefix))
    .map(([key, cell]): [string, Child] => [
      key.slice(parameterPrefix.length),
      h("b", formatCell(cell)),
    ]);
  return facts([
    [formatCell(run.provenance["tune.objective"]) || "objective", objective],
    ["gain", typeof best.gain === "number" && [times("gain"), interval]],
    ...parameters,
  ]);
}

export async function tuningCard(run: Run): Promise<Child> {
  const trials = await ask("result", { result: "trials" });
  const best = (await ask("result", { result: "best" })).rows[0];
  const importance = (await ask("result", { result: "importance" })).rows;
  const failed = trials.rows.filter((row) => row.status !== "ok").length;
  const shares = importance.map(({ parameter, share }): [string, Child] => [
    formatCell(parameter),
    meter(Number(share), formatShare(Number(share))),
  ]);
  return [
    card(
      "Best configuration",
      best ? bestFacts(run, best) : h("p.note", "The search has not named one."),
      h(
        "p.note",
        `${plural(trials.count, "trial")}, of which ${failed} gave no result. `,
        button("Plot the trials", () => update({ tab: "plots", data: "trials" }), "link"),
      ),
    ),
    shares.length > 0 && card("Which parameters mattered", facts(shares)),
  ];
}
