// The first view: what ran and where, the main figures, and the findings in plain words.
import type { CallRow, Cells, Metric, Run } from "../answers";
import { ask, functionInfo } from "../api";
import { colorOfCode } from "../colors";
import { card, type Child, facts, h, meter, titled } from "../dom";
import { isExported } from "../exported";
import {
  baseName,
  formatCell,
  formatDuration,
  formatMetric,
  formatNative,
  formatShare,
  metricLabel,
  plural,
} from "../format";
import { findingItem } from "../parts/finding";
import { live } from "../parts/live";

import { nameTag } from "../parts/names";
import { outlierList } from "../parts/statistics";
import { type Column, table } from "../parts/table";
import { showFunction } from "../profile/actions";
import { withoutNodes } from "../profile/question";
import { nothingMeasured } from "../profile/toolbar";
import { hasSlices } from "../run";
import { selection, selectionKeys, state, update } from "../state";
import { adviceCards } from "./advice";
import { gainsCards } from "./gains";
import { tuningCard } from "./tuning";

const metricTileLimit = 8;
const hotRowLimit = 10;
const ownCodeRowLimit = 5;
const outlierLimit = 5;
const unfoldedDetailLimit = 8;

export function tile(label: string, value: string, hint = ""): HTMLElement {
  return titled(hint || label, h("div.tile", h("b", value), h("span", label)));
}

function sizesOf(run: Run): (string | false)[] {
  const threadsOf = (kind: string): number =>
    run.threads.filter((thread) => thread.kind === kind).length;
  const counts: [string, number][] = [
    ["thread", threadsOf("cpu")],
    ["GPU stream", threadsOf("gpu_stream")],
    ["event", run.tracks.reduce((sum, track) => sum + track.events, 0)],
  ];
  return [
    run.processes.length > 1 && plural(run.processes.length, "process", "processes"),
    ...counts.map(([name, count]) => count > 0 && plural(count, name)),
  ];
}

function heading(run: Run): HTMLElement {
  const { command, source, host, date, format } = run.provenance;
  const made =
    run.origin === "import" ? `Imported from ${formatCell(format)}` : `Made by ${run.origin}`;
  const place = [made, host && `on ${formatCell(host)}`, formatCell(date).replace("T", " ")];
  return h(
    "div.heading",
    h("h1", formatCell(command) || baseName(formatCell(source) || run.path)),
    h("p.muted", [...place, ...sizesOf(run)].filter(Boolean).join(" · ")),
  );
}

function tiles(run: Run, metrics: Metric[]): HTMLElement {
  const measured = metrics.filter(({ total }) => total !== 0).slice(0, metricTileLimit);
  return h(
    "div.tiles",
    run.duration > 0 && tile("elapsed", formatDuration(run.duration)),
    measured.map(({ name, unit, total, description }) =>
      tile(metricLabel(name), formatMetric(total, unit), description ?? name),
    ),
  );
}

async function findingsCard(run: Run): Promise<Child> {
  if (run.origin === "optimize") return gainsCards();
  if (run.results.includes("trials")) return tuningCard(run);
  if (run.results.includes("advice")) return adviceCards(run);
  const items = (await ask("findings")).findings.map((finding) => findingItem(finding));
  return card(
    "Findings",
    items.length > 0 ? h("ul.findings", items) : h("p", "Nothing stands out."),
    run.origin === "record" &&
      h(
        "p.note",
        h("code", `perfwright advise ${baseName(run.path)}`),
        " adds what to change, and the gain to expect.",
      ),
  );
}

/** A metric that says what is held or waited for, and not what is run, belongs to the own code that asked. */
const ownCodeMetrics = ["blocked_time", "peak_bytes", "leaked_bytes", "allocated_bytes"];

async function largestBy(wanted: string, own_code: boolean): Promise<Child> {
  const { rows, metric, unit, total, caveat } = await ask("functions", {
    ...selection(),
    metric: wanted,
    native: state.native,
    own_code,
  });
  const title = `Largest by ${metricLabel(metric)}`;
  const largest = rows
    .filter((row) => row.self !== 0)
    .slice(0, own_code ? ownCodeRowLimit : hotRowLimit);
  if (largest.length === 0) return !own_code && card(title, nothingMeasured());
  const columns: Column<CallRow>[] = [
    {
      title: own_code && !isExported ? "The program's function that asked for it" : "Function",
      kind: "name",
      value: (row) => functionInfo(row.function).name,
      show: (row) => nameTag(row.function, colorOfCode),
    },
    {
      title: own_code && !isExported ? "Amount" : "Self",
      kind: "number",
      value: (row) => row.self,
      show: (row) => formatMetric(row.self, unit),
    },
    {
      title: "Share",
      kind: "number",
      value: (row) => row.self,
      show: (row) => meter(row.self / total, formatShare(row.self / total)),
    },
  ];
  if (largest[0]?.native_self !== undefined) {
    columns.push({
      title: "Native",
      kind: "number",
      value: (row) => (row.native_self ?? 0) / row.self,
      show: (row) => formatNative(row.native_self, row.self),
    });
  }
  const pick = (row: CallRow): void => {
    if (own_code) update({ metric, own_code, ...withoutNodes }, true);
    showFunction(row.function);
  };
  return card(title, caveat && h("p.caveat", caveat), table(columns, largest, pick));
}

async function largestCards(run: Run): Promise<Child> {
  const chosen = state.metric || (run.metric_names[run.default_metric - 1] ?? "");
  const cards = ownCodeMetrics.includes(chosen) ? [] : [await largestBy(chosen, false)];
  for (const metric of ownCodeMetrics) {
    if (run.metric_names.includes(metric)) cards.push(await largestBy(metric, true));
  }
  return cards;
}

/** Keys with dots are details, which are folded away where there are many. */
function factsCard(title: string, cells: Cells): Child {
  const keys = Object.keys(cells);
  const dotted = keys.filter((key) => key.includes(".") && !/\.model$|\.0\.name$/.test(key));
  const details = new Set(dotted.length > unfoldedDetailLimit ? dotted : []);
  const list = (shown: string[]): Child =>
    facts(shown.map((key) => [key, String(cells[key] ?? "")]));
  const folded =
    details.size > 0 &&
    h("details", h("summary", plural(details.size, "more detail")), list([...details]));
  const main = list(keys.filter((key) => !details.has(key)));
  return keys.length > 0 && card(title, h("div.scroll.short", main, folded));
}

export function overviewView(run: Run, life: AbortSignal): HTMLElement {
  const figures = live("part", life, [], async () => tiles(run, (await ask("metrics")).metrics));
  const hottest =
    run.has_stacks &&
    live("part", life, [...selectionKeys, "metric", "native"], () => largestCards(run));
  const outliers = async (): Promise<Child> => {
    const found = (await ask("statistics", selection())).outliers;
    return found.length > 0 && card("Outliers", outlierList(run, found.slice(0, outlierLimit)));
  };
  const left = h(
    "div.stack",
    live("part", life, [], () => findingsCard(run)),
    hottest,
  );
  const right = h(
    "div.stack",
    run.tracks.some(hasSlices) && live("part", life, selectionKeys, outliers),
    factsCard("Metadata", run.metadata),
    factsCard("What ran, and where", { run: run.path, ...run.provenance }),
  );
  return h(
    "div.page",
    heading(run),
    run.incomplete !== null && h("p.banner.warning", `This run is incomplete: ${run.incomplete}.`),
    run.notes.map((note) => h("p.banner", note)),
    figures,
    h("div.columns", left, right),
  );
}
