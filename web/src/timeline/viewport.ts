// The stretch of time that the timeline shows: converting to pixels, zooming and panning.
import type { Run } from "../answers";
import { clamp } from "../dom";
import { type Span, viewSpan } from "../run";
import { update } from "../state";

const shortestViewNs = 20;

export class Scale {
  readonly from: number;
  readonly to: number;
  readonly nsPerPx: number;

  constructor(
    run: Run,
    readonly width: number,
  ) {
    [this.from, this.to] = viewSpan(run);
    this.nsPerPx = (this.to - this.from) / Math.max(1, width);
  }

  xOf(time: number): number {
    return (time - this.from) / this.nsPerPx;
  }

  timeAt(x: number): number {
    return this.from + x * this.nsPerPx;
  }

  /** What to ask the server for: a little more than is seen, so that a short pan shows no gap. */
  question(bucketPx: number): Record<string, number> {
    const spare = 0.15;
    const margin = spare * (this.to - this.from);
    return {
      view_from: Math.floor(this.from - margin),
      view_to: Math.ceil(this.to + margin),
      buckets: clamp(((1 + 2 * spare) * this.width) / bucketPx, 2, 8192),
    };
  }
}

/** Shows a span, kept within the run. */
export function showSpan(run: Run, [from, to]: Span): void {
  const whole = run.duration + 1;
  const length = Math.round(Math.min(whole, Math.max(shortestViewNs, to - from)));
  const start = Math.round(clamp((from + to - length) / 2, 0, whole - length));
  if (length === whole) update({ view_from: null, view_to: null });
  else update({ view_from: start, view_to: start + length });
}

/** A `factor` below 1 zooms in. `anchor`, from 0 to 1, is the part of the view that stays put. */
export function zoom(run: Run, factor: number, anchor: number): void {
  const [from, to] = viewSpan(run);
  const length = Math.max(shortestViewNs, (to - from) * factor);
  const start = from + anchor * (to - from - length);
  showSpan(run, [start, start + length]);
}

/** By a part of the view's length. */
export function pan(run: Run, part: number): void {
  const [from, to] = viewSpan(run);
  showSpan(run, [from + part * (to - from), to + part * (to - from)]);
}
