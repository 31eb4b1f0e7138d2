// A canvas that fills its element, stays sharp, and is drawn again when its size or theme changes.
import { ink, theme } from "../colors";
import { h } from "../dom";
import { shorterForms } from "../format";

export class Surface {
  readonly element: HTMLElement;
  readonly context: CanvasRenderingContext2D;
  width = 0;
  height = 0;
  private readonly canvas = h("canvas");
  private readonly resizeListeners: (() => void)[] = [];
  private readonly forms = new Map<string, [string, number][]>();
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

  /** Writes as much of a name as fits in `room`: its least telling parts go first. */
  label(text: string, x: number, y: number, room: number): void {
    const shortest = 3;
    const forms = this.formsOf(text);
    const [form, width] = forms.find(([, size]) => size <= room) ?? forms.at(-1) ?? ["", 0];
    const fitting = Math.floor((form.length * room) / width) - 2;
    if (width <= room) this.context.fillText(form, x, y);
    else if (fitting >= shortest) this.context.fillText(`${form.slice(0, fitting)}…`, x, y, room);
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

  private formsOf(text: string): [form: string, width: number][] {
    if (this.forms.size > 20000) this.forms.clear();
    const forms =
      this.forms.get(text) ??
      shorterForms(text).map((form): [string, number] => [
        form,
        this.context.measureText(form).width,
      ]);
    this.forms.set(text, forms);
    return forms;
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
