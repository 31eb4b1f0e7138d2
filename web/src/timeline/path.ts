// The critical path of a GPU or training job, drawn over the timeline.
import type { PathSpan } from "../answers";
import { ask } from "../api";
import { ink } from "../colors";
import { clamp } from "../dom";
import type { Surface } from "../parts/surface";
import { state } from "../state";
import type { Scene } from "./draw";

let latest: { key: string; spans: Promise<PathSpan[]> } | undefined;

/** `path` is a step's number, "all", or "" for none. Only the last answer is kept. */
export async function pathOf(path: string): Promise<PathSpan[]> {
  if (!path) return [];
  const key = `${state.run} ${path}`;
  if (latest?.key !== key) {
    const answer = ask("path", { step: path === "all" ? null : path });
    latest = { key, spans: answer.then(({ spans }) => spans) };
  }
  return latest.spans;
}

interface Frame {
  left: number;
  right: number;
  top: number;
  bottom: number;
}

function framesOf(surface: Surface, scene: Scene): Frame[] {
  const xOf = (time: number): number => clamp(scene.scale.xOf(time), -4, surface.width + 4);
  return scene.content.path.flatMap(([track, start, end]) => {
    const row = scene.layout.rowOf(track);
    if (!row || end < scene.scale.from || start > scene.scale.to) return [];
    const top = row.top - scene.scrollTop;
    return [{ left: xOf(start), right: xOf(end), top, bottom: top + row.height - 1 }];
  });
}

/** Lines between narrower frames, as in a backward pass, would hide the rows that they cross. */
const isWide = (frame: Frame): boolean => frame.right - frame.left >= 8;

/** Fades all that is off the path, and follows the path with lines from row to row. */
export function drawPath(surface: Surface, scene: Scene): void {
  if (scene.content.path.length === 0) return;
  const { context, width, height } = surface;
  const frames = framesOf(surface, scene);
  context.beginPath();
  context.rect(0, 0, width, height);
  for (const { left, right, top, bottom } of frames)
    context.rect(left, top, right - left, bottom - top);
  context.fillStyle = ink("veil");
  context.fill("evenodd");
  context.beginPath();
  frames.forEach((to, index) => {
    const from = frames[index - 1];
    if (!from || !(isWide(from) || isWide(to))) return;
    context.moveTo(from.right, from.bottom - 1);
    context.lineTo(to.left, to.bottom - 1);
  });
  context.strokeStyle = ink("danger");
  context.lineWidth = 1;
  context.stroke();
  context.fillStyle = ink("danger");
  for (const { left, right, bottom } of frames)
    context.fillRect(left, bottom - 3, Math.max(1, right - left), 3);
}
