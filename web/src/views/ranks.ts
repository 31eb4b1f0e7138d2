// A GPU or training job: where each rank's time goes, its steps, its collectives and its critical path.
import type { Collective, Job, PathTotal, RankTime, Run, Step } from "../answers";
import { ask } from "../api";
import { button, card, type Child, emptyState, h, meter, styled, titled } from "../dom";
import { formatBytes, formatCount, formatDuration, formatShare } from "../format";
import { categoryLegend } from "../parts/legend";
import { live } from "../parts/live";
import { type Column, table } from "../parts/table";
import { hasTimeline } from "../run";
import { update } from "../state";
import { pathOf } from "../timeline/path";

/** A label, a colour and a time. */
type Part = [string, string, number];

const compute = "var(--activity-gpu)";
const communication = "var(--job-communication)";
const copies = "var(--job-copies)";
const host = "var(--activity-cpu)";
const other = "var(--line)";
const untraced = "(code that is not traced)";
const shownPathRows = 12;

/** These do not overlap, and add up to the span. */
function partsOfRank(rank: RankTime): Part[] {
  const exposedCopies = rank.span - rank.idle - rank.compute - rank.exposed_communication;
  return [
    ["compute", compute, rank.compute],
    ["exposed communication", communication, rank.exposed_communication],
    ["exposed copies", copies, exposedCopies],
    ["idle: the host was late", host, rank.idle_host],
    ["idle: another stream", "var(--muted)", rank.idle_stream],
    ["idle: gaps between launches", other, rank.idle_launch],
    ["idle: cause unknown", "var(--grid)", rank.idle_unknown],
  ];
}

function partsOfStep({ critical_path: path }: Step): Part[] {
  return [
    ["kernels", compute, path.kernel],
    ["communication", communication, path.communication],
    ["copies", copies, path.copy],
    ["host", host, path.host],
    ["launches and waking", other, path.launch + path.synchronization + path.unknown],
  ];
}

function bar(parts: Part[], whole: number): HTMLElement {
  const pieces = parts
    .filter(([, , time]) => time > 0)
    .map(([label, background, time]) =>
      titled(
        `${label}: ${formatDuration(time)}`,
        styled({ background, width: `${(100 * time) / whole}%` }, h("i")),
      ),
    );
  return h("div.stack-bar", pieces);
}

function legendOf(rows: Part[][]): HTMLElement {
  const present = rows.flat().filter(([, , time]) => time > 0);
  const colors = new Map(present.map(([label, color]) => [label, color]));
  return h("div.legend.wrapping", categoryLegend([...colors]));
}

function figure<Row>(
  title: string,
  value: (row: Row) => number | null,
  format: (value: number, row: Row) => Child,
): Column<Row> {
  const show = (row: Row): Child => {
    const known = value(row);
    return known !== null && format(known, row);
  };
  return { title, kind: "number", value, show };
}

const note = (text: string | null): Child => text && h("p.note", text);
const formatRate = (bytes: number): string => `${formatBytes(bytes)}/s`;

function ranksCard(job: Job): HTMLElement {
  const longest = Math.max(...job.ranks.map((rank) => rank.span));
  const share = (time: number, rank: RankTime): string => formatShare(time / rank.span);
  const columns: Column<RankTime>[] = [
    figure("Rank", (rank) => rank.rank, String),
    figure("GPU", (rank) => rank.gpu, String),
    {
      title: "Where its time goes",
      kind: "name",
      value: (rank) => rank.compute,
      show: (rank) => bar(partsOfRank(rank), longest),
    },
    figure("Span", (rank) => rank.span, formatDuration),
    figure("Compute", (rank) => rank.compute, share),
    figure("Communication", (rank) => rank.communication, share),
    figure("Exposed", (rank) => rank.exposed_communication, share),
    figure("Waiting for others", (rank) => rank.communication_wait, share),
    figure("Idle", (rank) => rank.idle, share),
  ];
  return card("Ranks", table(columns, job.ranks), legendOf(job.ranks.map(partsOfRank)));
}

async function showPath(path: string): Promise<void> {
  const spans = await pathOf(path);
  const [from, to] = [spans[0]?.[1], spans.at(-1)?.[2]];
  const view = from !== undefined && to !== undefined && { view_from: from, view_to: to + 1 };
  update({ tab: "timeline", path, arrows: false, ...view });
}

function stepsCard(run: Run, job: Job): HTMLElement {
  const longest = Math.max(...job.steps.map((step) => step.time));
  const columns: Column<Step>[] = [
    {
      ...figure<Step>("Step", (step) => step.step, String),
      show: ({ step }) => `${step ?? "all"}`,
    },
    {
      title: "Its critical path",
      kind: "name",
      value: (step) => step.time,
      show: (step) => bar(partsOfStep(step), longest),
    },
    figure("Time", (step) => step.time, formatDuration),
    figure(
      "Straggler",
      (step) => step.straggler,
      (rank) => `rank ${rank}`,
    ),
    figure("Others waited", (step) => step.delay || null, formatDuration),
    {
      title: "What it was doing",
      kind: "name",
      value: (step) => step.function ?? (step.excess > 0 ? untraced : null),
    },
  ];
  const pick = (step: Step): void => void showPath(String(step.step ?? "all"));
  return card(
    "Steps",
    table(columns, job.steps, hasTimeline(run) ? pick : undefined),
    legendOf(job.steps.map(partsOfStep)),
    hasTimeline(run) && note("Click a step to see its critical path on the timeline."),
    note(job.steps_hint),
  );
}

function pathCard(run: Run, job: Job): HTMLElement {
  const whole = job.path.reduce((sum, row) => sum + row.time, 0);
  const columns: Column<PathTotal>[] = [
    {
      title: "What",
      kind: "name",
      value: (row) => row.name ?? (row.kind === "host" ? untraced : row.kind),
    },
    { title: "Called from", value: (row) => (row.function === row.name ? "" : row.function) },
    { title: "Kind", value: (row) => row.kind },
    figure("Rank", (row) => row.rank, String),
    figure(
      "Time",
      (row) => row.time,
      (time) => meter(time / whole, formatDuration(time)),
    ),
  ];
  const link = button("Show it on the timeline", () => void showPath("all"), "link");
  return card(
    "Critical path",
    table(columns, job.path.slice(0, shownPathRows)),
    hasTimeline(run) && h("p.note", link),
  );
}

function collectivesCard(job: Job): Child {
  const columns: Column<Collective>[] = [
    { title: "Collective", kind: "name", value: (row) => row.name },
    { title: "Group", value: (row) => row.group },
    figure("Size", (row) => row.bytes, formatBytes),
    figure("Calls", (row) => row.calls, formatCount),
    figure("Waiting", (row) => row.wait, formatDuration),
    figure("Transfer", (row) => row.transfer, formatDuration),
    figure("Bandwidth", (row) => row.bytes_per_second, formatRate),
    figure("Bus bandwidth", (row) => row.bus_bytes_per_second, formatRate),
  ];
  return (
    job.collectives.length > 0 &&
    card("Collectives", table(columns, job.collectives), note(job.collectives_hint))
  );
}

export function ranksView(run: Run, life: AbortSignal): HTMLElement {
  return live("page.job", life, [], async () => {
    const job = await ask("job");
    if (job.ranks.length === 0) {
      return emptyState("This run has no timeline of GPU work", "It holds only totals.");
    }
    return [ranksCard(job), stepsCard(run, job), pathCard(run, job), collectivesCard(job)];
  });
}
