// Short names for runs.
import { baseName } from "../format";

/** File names where those tell the runs apart, and otherwise the paths. */
export function runLabels(paths: string[]): string[] {
  const names = paths.map(baseName);
  return new Set(names).size === names.length ? names : paths;
}
