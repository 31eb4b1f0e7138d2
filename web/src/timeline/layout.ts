// Stacks a run's processes and tracks into rows.
import type { Run, Track } from "../answers";
import { processLabel, processOf, trackLabel } from "../run";
import { parseRanges, state } from "../state";

export const lanePx = 18;
export const rowPaddingPx = 3;
const headingPx = 26;
const counterPx = 46;
/** The lanes that all tracks together get before the deep ones are cut short. */
const laneBudget = 160;
const fewestLanes = 4;
const mostLanes = 40;

export interface Row {
  top: number;
  height: number;
  process: number;
  /** Absent on a process's heading. */
  track?: Track;
  lanes: number;
  /** How many lanes the track has, shown or not. */
  depth: number;
}

export class Layout {
  rows: Row[] = [];
  height = 0;
  /** How deep sampled stacks were seen to go. */
  private readonly depths = new Map<number, number>();
  private readonly rowsByTrack = new Map<number, Row>();
  private readonly groups = new Map<number, Track[]>();

  constructor(private readonly run: Run) {
    const isGpu = (track: Track): number =>
      Number(run.threads[track.thread - 1]?.kind === "gpu_stream");
    const ordered = run.tracks
      .filter((track) => track.events > 0)
      .sort((a, b) => isGpu(a) - isGpu(b) || a.thread - b.thread || a.id - b.id);
    for (const track of ordered) {
      const group = this.groups.get(processOf(run, track)) ?? [];
      this.groups.set(processOf(run, track), group);
      group.push(track);
    }
  }

  tracksOf(process: number): Track[] {
    return this.groups.get(process) ?? [];
  }

  rowOf(track: number): Row | undefined {
    return this.rowsByTrack.get(track);
  }

  between(top: number, bottom: number): Row[] {
    return this.rows.filter((row) => row.top + row.height > top && row.top <= bottom);
  }

  /** Returns whether the rows must be laid out again. */
  learnDepth(track: Track, depth: number): boolean {
    const isDeeper = track.kind === "samples" && depth > (this.depths.get(track.id) ?? 1);
    if (isDeeper) this.depths.set(track.id, depth);
    return isDeeper;
  }

  private isShown(track: Track, process: number): boolean {
    const filter = state.track_filter.toLowerCase();
    if (this.run.has_tasks && state.color !== "name") {
      if ((state.color === "state") !== (track.name === "Worker state")) return false;
    }
    if (!filter) return true;
    const label = `${processLabel(this.run, process)} ${trackLabel(this.run, track.id)}`;
    return label.toLowerCase().includes(filter);
  }

  private add(row: Omit<Row, "top">): void {
    const placed = { ...row, top: this.height };
    this.rows.push(placed);
    this.height += row.height;
    if (row.track) this.rowsByTrack.set(row.track.id, placed);
  }

  /** A toggled track shows all its lanes if it was cut short, and otherwise only the first. */
  arrange(): void {
    const toggled = parseRanges(state.toggled, this.run.tracks.length);
    const closed = parseRanges(state.closed, this.run.processes.length);
    const groups = [...this.groups].map(
      ([process, tracks]) =>
        [process, tracks.filter((track) => this.isShown(track, process))] as const,
    );
    const deepCount = groups
      .flatMap(([, tracks]) => tracks)
      .filter((track) => track.lanes > fewestLanes || track.kind === "samples").length;
    const limit = Math.max(fewestLanes, Math.min(mostLanes, Math.floor(laneBudget / deepCount)));
    this.rows = [];
    this.height = 0;
    this.rowsByTrack.clear();
    for (const [process, tracks] of groups) {
      if (tracks.length > 0) this.add({ height: headingPx, process, lanes: 0, depth: 0 });
      for (const track of closed.has(process) ? [] : tracks) {
        const depth = this.depths.get(track.id) ?? Math.max(1, track.lanes);
        const other = depth > limit ? depth : 1;
        const lanes = toggled.has(track.id) ? other : Math.min(depth, limit);
        const height = track.kind === "counter" ? counterPx : lanes * lanePx + 2 * rowPaddingPx;
        this.add({ height, process, track, lanes, depth });
      }
    }
  }
}
