// What the server answers about the ranks of a job.

/** One GPU of one rank, or the CPU of a rank that has none. Times are in nanoseconds. */
export interface RankTime {
  rank: number;
  gpu: number | null;
  span: number;
  compute: number;
  communication: number;
  exposed_communication: number;
  communication_wait: number | null;
  idle: number;
  idle_host: number;
  idle_stream: number;
  idle_launch: number;
  idle_unknown: number;
}

type PieceKind =
  "host" | "launch" | "kernel" | "copy" | "communication" | "synchronization" | "unknown";

export interface Step {
  step: number | null;
  time: number;
  straggler: number | null;
  delay: number;
  excess: number;
  function: string | null;
  critical_path: Record<PieceKind, number>;
}

export interface Collective {
  name: string;
  group: string | null;
  bytes: number | null;
  calls: number;
  wait: number | null;
  transfer: number;
  bytes_per_second: number | null;
  bus_bytes_per_second: number | null;
}

export interface PathTotal {
  kind: PieceKind;
  rank: number;
  name: string | null;
  function: string | null;
  time: number;
}

export interface MpiCall {
  name: string;
  calls: number;
  time: number;
  bytes: number;
}

export interface Mpi {
  ranks: number;
  rows: MpiCall[];
  pairs: { from: number; to: number; messages: number; bytes: number }[];
}

export interface Job {
  ranks: RankTime[];
  steps: Step[];
  collectives: Collective[];
  path: PathTotal[];
  steps_hint: string | null;
  collectives_hint: string | null;
}

export type PathSpan = [track: number, start: number, end: number];
