// The one tooltip, and short messages that go away by themselves.
import { type Child, h, type Point, pointIn, setChildren } from "../dom";

const tooltip = h("div.tooltip");
const gapPx = 14;
const toastMs = 5000;

export function hideTooltip(): void {
  tooltip.remove();
}

/** Shows what `describe` says of the point under the pointer, if anything. */
export function addTooltip(element: HTMLElement, describe: (at: Point) => Child): void {
  element.addEventListener("pointerleave", hideTooltip);
  element.addEventListener("pointerdown", hideTooltip);
  element.addEventListener("wheel", hideTooltip, { passive: true });
  element.addEventListener("pointermove", (event) => {
    const content = event.buttons === 0 && describe(pointIn(element, event));
    element.classList.toggle("pointing", Boolean(content));
    if (!content) {
      hideTooltip();
      return;
    }
    setChildren(tooltip, content);
    document.body.append(tooltip);
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const fitsBelow = event.clientY + gapPx + height < innerHeight;
    tooltip.style.left = `${Math.max(0, Math.min(event.clientX + gapPx, innerWidth - width - 4))}px`;
    tooltip.style.top = `${Math.max(0, event.clientY + (fitsBelow ? gapPx : -gapPx - height))}px`;
  });
}

export function toast(message: string): void {
  const element = Object.assign(h("div.toast", message), { role: "alert" });
  document.querySelector(".toast")?.remove();
  document.body.append(element);
  setTimeout(() => element.remove(), toastMs);
}
