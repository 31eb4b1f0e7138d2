// The call tree from the top down, and the functions with their callers from the bottom up.
import type { CallRow, CallRows, Run } from "../answers";
import { ask, functionInfo, messageOf } from "../api";
import { colorOfKind } from "../colors";
import { button, h, meter, setChildren, styled } from "../dom";
import { formatMetric, formatShare, plural } from "../format";
import { live } from "../parts/live";
import { metricBar, noMetrics, nothingMeasured } from "../parts/metric_bar";
import { nameTag } from "../parts/names";
import { sourcePanel } from "../parts/source";
import { toast } from "../parts/tooltip";
import { selectName } from "../run";
import { selection, selectionKeys, state, update } from "../state";

/** Asks for the rows under the last of `path`, or for the outermost ones. */
type Expand = (path: CallRow[]) => Promise<CallRows>;

const indentPx = 14;
const deepestIndent = 40;

class TreeTable {
  readonly element: HTMLElement;
  private readonly body = h("tbody");
  private readonly open = new Set<CallRow>();
  private visible: { path: CallRow[]; row: CallRow; element: HTMLElement }[] = [];
  private current: CallRow | undefined;

  constructor(
    private readonly top: CallRows,
    private readonly expand: Expand,
  ) {
    for (let row = top.rows[0]; row?.rows; row = row.rows[0]) this.open.add(row);
    const headings = ["Total", "", "Self", ""].map((title) => h("th.number", title));
    const table = h(
      "table.tree",
      h("thead", h("tr", headings, h("th.name", "Function"))),
      this.body,
    );
    this.element = h("div.scroll", table);
    this.element.tabIndex = 0;
    this.element.addEventListener("keydown", (event) => this.onKey(event));
    this.render();
  }

  private async toggle(path: CallRow[], row: CallRow): Promise<void> {
    this.current = row;
    if (!this.open.delete(row) && !row.is_leaf) {
      try {
        if (!row.rows) {
          const { rows, row_count } = await this.expand(path);
          Object.assign(row, { rows, row_count, is_leaf: rows.length === 0 });
        }
        this.open.add(row);
      } catch (problem) {
        toast(messageOf(problem));
      }
    }
    this.render();
    this.element.focus({ preventScroll: true });
  }

  private choose(row: CallRow | undefined): void {
    this.current = row ?? this.current;
    for (const line of this.visible) {
      line.element.classList.toggle("current", line.row === this.current);
      if (line.row === this.current) line.element.scrollIntoView({ block: "nearest" });
    }
  }

  private onKey(event: KeyboardEvent): void {
    const index = this.visible.findIndex(({ row }) => row === this.current);
    const line = this.visible[index];
    const isOpen = line !== undefined && this.open.has(line.row);
    if (event.key === "ArrowDown" || (event.key === "ArrowRight" && isOpen)) {
      this.choose(this.visible[index + 1]?.row);
    } else if (!line || event.target !== this.element) return;
    else if (event.key === "ArrowUp") this.choose(this.visible[index - 1]?.row);
    else if (event.key === "ArrowLeft" && !isOpen) this.choose(line.path.at(-2));
    else if (event.key.startsWith("Arrow")) void this.toggle(line.path, line.row);
    else if (event.key === "Enter") update({ function: line.row.function });
    else return;
    event.preventDefault();
  }

  private line(path: CallRow[], row: CallRow): HTMLElement {
    const { total, unit } = this.top;
    const mark = this.open.has(row) ? "▾" : "▸";
    const toggle = row.is_leaf
      ? h("span.toggle")
      : button(mark, () => void this.toggle(path, row), "toggle", "Open or close");
    const paddingLeft = `${Math.min(path.length - 1, deepestIndent) * indentPx + 6}px`;
    const name = h(
      "td.name",
      toggle,
      nameTag(row.function, colorOfKind),
      row.inlined && h("small.badge", "inlined"),
      button("select", () => selectName(row.function), "link.on-hover", "Select it in every view"),
    );
    const element = h(
      `tr.pickable.${row === this.current ? "current" : ""}`,
      [row.total, row.self].map((value) => [
        h("td.number", value !== 0 && formatMetric(value, unit)),
        h("td.number", value !== 0 && meter(value / total, formatShare(value / total))),
      ]),
      styled({ paddingLeft }, name),
    );
    element.addEventListener("click", () => {
      const { file, kind } = functionInfo(row.function);
      this.choose(row);
      update({ function: file || kind === "native" || kind.startsWith("gpu_") ? row.function : 0 });
    });
    element.addEventListener("dblclick", () => void this.toggle(path, row));
    return element;
  }

  private lines(path: CallRow[], parent: Pick<CallRow, "rows" | "row_count">): HTMLElement[] {
    const rows = parent.rows ?? [];
    const lines = rows.flatMap((row) => {
      const element = this.line([...path, row], row);
      this.visible.push({ path: [...path, row], row, element });
      return [element, ...(this.open.has(row) ? this.lines([...path, row], row) : [])];
    });
    const left = (parent.row_count ?? 0) - rows.length;
    if (left <= 0) return lines;
    const note = h("td.muted", `${plural(left, "smaller row")} left out: search to find one.`);
    return [...lines, h("tr", Object.assign(note, { colSpan: 5 }))];
  }

  private render(): void {
    this.visible = [];
    setChildren(this.body, this.lines([], this.top));
  }
}

function callsView(run: Run, life: AbortSignal, hint: string, expand: Expand): HTMLElement {
  if (run.metric_names.length === 0) return noMetrics();
  const rows = live("column", life, [...selectionKeys, "metric"], async () => {
    const top = await expand([]);
    return [
      metricBar(run, top, h("span.muted", hint)),
      top.rows.length > 0 ? new TreeTable(top, expand).element : nothingMeasured(),
    ];
  });
  return h("div.split", rows, sourcePanel(life));
}

export function treeView(run: Run, life: AbortSignal): HTMLElement {
  return callsView(run, life, "Open a row to see what it called.", (path) =>
    ask("children", { ...selection(), metric: state.metric, node: path.at(-1)?.node }),
  );
}

export function callersView(run: Run, life: AbortSignal): HTMLElement {
  return callsView(run, life, "Open a row to see who called it.", (path) => {
    const functions = path.map((row) => row.function).join(",");
    return ask("functions", { ...selection(), metric: state.metric, path: functions });
  });
}
