// The timeline's wheel and keys.
import type { Run } from "../answers";
import { clamp, isTyping, pointIn } from "../dom";
import type { Surface } from "../parts/surface";
import { rangeOf, selectedEvent, selectedSpan, type Span, wholeSpan } from "../run";
import { update } from "../state";
import { pan, showSpan, zoom } from "./viewport";

const zoomPerKey = 0.7;
const panPerKey = 0.15;
const scrollPerKeyPx = 72;
const zoomPerWheelPx = 0.004;
const pxPerWheelLine = 30;

/** Unless the wheel `always` zooms, it does so only with Ctrl, which a pinch also gives. */
export function zoomOnWheel(run: Run, surface: Surface, always: boolean): void {
  const onWheel = (event: WheelEvent): void => {
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : pxPerWheelLine;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      pan(run, ((event.deltaX || event.deltaY) * unit) / surface.width);
    } else if (always || event.ctrlKey || event.metaKey) {
      const factor = Math.exp(clamp(event.deltaY * unit * zoomPerWheelPx, -1, 1));
      zoom(run, factor, pointIn(surface.element, event).x / surface.width);
    } else return;
    event.preventDefault();
  };
  surface.element.addEventListener("wheel", onWheel, { passive: false });
}

export function frame(run: Run, [from, to]: Span): void {
  const margin = (to - from) / 10;
  showSpan(run, [from - margin, to + margin]);
}

function spanOfEvent(): Span | null {
  const event = selectedEvent();
  return event && event.duration > 0 ? [event.start, event.start + event.duration] : null;
}

export function listenToKeys(
  run: Run,
  surface: Surface,
  scroller: HTMLElement,
  life: AbortSignal,
): void {
  let anchor = 0.5;
  surface.element.addEventListener("pointerleave", () => (anchor = 0.5));
  surface.element.addEventListener("pointermove", (event) => {
    anchor = pointIn(surface.element, event).x / surface.width;
  });
  const markEvent = (): void => {
    const span = spanOfEvent();
    if (span) update(rangeOf(...span));
  };
  const actions: [keys: string[], act: () => void][] = [
    [["w", "+", "="], () => zoom(run, zoomPerKey, anchor)],
    [["s", "-"], () => zoom(run, 1 / zoomPerKey, anchor)],
    [["a", "ArrowLeft"], () => pan(run, -panPerKey)],
    [["d", "ArrowRight"], () => pan(run, panPerKey)],
    [["ArrowUp"], () => scroller.scrollBy(0, -scrollPerKeyPx)],
    [["ArrowDown"], () => scroller.scrollBy(0, scrollPerKeyPx)],
    [["f"], () => frame(run, spanOfEvent() ?? selectedSpan() ?? wholeSpan(run))],
    [["0"], () => showSpan(run, wholeSpan(run))],
    [["m"], markEvent],
  ];
  const onKey = (event: KeyboardEvent): void => {
    const action = actions.find(([keys]) => keys.includes(event.key));
    if (!action || isTyping(event) || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    action[1]();
  };
  addEventListener("keydown", onKey, { signal: life });
}
