// A canvas that fills its element, stays sharp, and is drawn again when its size or theme changes.
import { ink, theme } from "../colors";
import { h } from "../dom";

export class Surface {
  readonly element: HTMLElement;
  readonly context: CanvasRenderingContext2D;
  width = 0;
  height = 0;
  private readonly canvas = h("canvas");
  private readonly resizeListeners: (() => void)[] = [];
  private readonly widths = new Map<string, number>();
  private frame = 0;

  constructor(
    name: string,
    life: AbortSignal,
    private readonly paint: (surface: Surface) => void,
  ) {
    const context = this.canvas.getContext("2d");
    if (!context) throw new Error("this browser cannot draw on a canvas");
    this.context = context;
    this.element = h(`div.surface.${name}`, this.canvas);
    const observer = new ResizeObserver(() => {
      if (this.element.isConnected) this.resize();
      else observer.disconnect();
    });
    observer.observe(this.element);
    life.addEventListener("abort", () => observer.disconnect());
    theme.addEventListener("change", this.redraw, { signal: life });
  }

  /** Draws before the next frame, however often it is called. */
  readonly redraw = (): void => {
    this.frame ||= requestAnimationFrame(() => this.draw());
  };

  onResize(listener: () => void): void {
    this.resizeListeners.push(listener);
  }

  onFirstSize(listener: () => void): void {
    let isFirst = true;
    this.onResize(() => {
      if (isFirst) listener();
      isFirst = false;
    });
  }

  /** Writes as much of `text` as fits in `room`, with an ellipsis for the rest. */
  label(text: string, x: number, y: number, room: number): void {
    const shortest = 3;
    if (this.widths.size > 20000) this.widths.clear();
    const full = this.widths.get(text) ?? this.context.measureText(text).width;
    this.widths.set(text, full);
    const fitting = Math.floor((text.length * room) / full) - 2;
    if (full <= room) this.context.fillText(text, x, y);
    else if (fitting >= shortest) this.context.fillText(`${text.slice(0, fitting)}…`, x, y, room);
  }

  /** Veils what lies outside a range of x, and marks its ends. */
  markRange(left: number, right: number): void {
    const { context, width, height } = this;
    context.fillStyle = ink("veil");
    context.fillRect(0, 0, Math.max(0, Math.min(left, width)), height);
    if (right < width) context.fillRect(Math.max(0, right), 0, width, height);
    context.fillStyle = ink("accent");
    for (const x of [left, right])
      context.fillRect(Math.min(Math.round(x), 2 * width), 0, 1, height);
  }

  private resize(): void {
    this.width = this.element.clientWidth;
    this.height = this.element.clientHeight;
    this.canvas.width = Math.round(this.width * devicePixelRatio);
    this.canvas.height = Math.round(this.height * devicePixelRatio);
    for (const listener of this.resizeListeners) listener();
    this.draw();
  }

  private draw(): void {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    if (this.width === 0 || this.height === 0) return;
    const { context, canvas } = this;
    context.setTransform(canvas.width / this.width, 0, 0, canvas.height / this.height, 0, 0);
    context.clearRect(0, 0, this.width, this.height);
    context.font = `11px ${ink("font")}`;
    context.textBaseline = "middle";
    context.textAlign = "left";
    this.paint(this);
  }
}
