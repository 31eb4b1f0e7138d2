// The panel under the timeline: the chosen event's details, or else the selection's statistics.
import type { EventDetails, Run } from "../answers";
import { ask } from "../api";
import { button, type Child, facts, h } from "../dom";
import { baseName, formatCell, formatDuration, formatMoment, plural } from "../format";
import { neighbourhood } from "../parts/graph";
import { live } from "../parts/live";
import { nameTag } from "../parts/names";
import { histogram, totalsTable } from "../parts/statistics";
import {
  hasSlices,
  pointerTo,
  rangeOf,
  reveal,
  selectedEvent,
  selectName,
  trackLabel,
} from "../run";
import { hasSelection, selection, selectionKeys, update } from "../state";
import { frame } from "./input";

function pane(title: string, classes: string, ...children: Child[]): HTMLElement {
  return h(`section.pane.${classes}`, h("h3", title), children);
}

function eventFacts(run: Run, { place, value = 0, attributes = {} }: EventDetails): HTMLElement {
  const isSlice = run.tracks[place.track - 1]?.kind !== "samples";
  const hasChildren = isSlice && value < place.duration;
  const own: [string, Child][] = [
    ["Start", formatMoment(place.start, 1)],
    ["Duration", isSlice && formatDuration(place.duration)],
    ["Self", hasChildren && formatDuration(value)],
    ["Track", trackLabel(run, place.track)],
  ];
  const given = Object.entries(attributes).map(([key, cell]): [string, Child] => [
    key,
    formatCell(cell),
  ]);
  return facts([...own, ...given]);
}

function stackOf({ stack }: EventDetails): Child {
  const frames = stack.map(({ function: id, file, line }) =>
    h("li", nameTag(id, undefined, file && line > 0 ? `${baseName(file)}:${line}` : undefined)),
  );
  return stack.length > 1 && pane("Stack, innermost first", "", h("ol.frames.scroll", frames));
}

async function eventPanel(run: Run, details: EventDetails, life: AbortSignal): Promise<Child> {
  const { place } = details;
  const end = place.start + place.duration;
  const isLinked = details.arriving.length + details.leaving.length > 0;
  const graph = isLinked && (await ask("neighbours", pointerTo(place)));
  const actions = [
    place.duration > 0 && [
      button("Zoom to it", () => frame(run, [place.start, end]), "plain", "F"),
      button("Select its time", () => update(rangeOf(place.start, end)), "plain", "M"),
    ],
    button("Select its name", () => selectName(place.function), "plain"),
    button("×", () => update({ event: "" }), "icon", "Close (Esc)"),
  ];
  return [
    h("div.panel-title", h("div", h("b", nameTag(place.function))), actions),
    h(
      "div.panes",
      pane("Details", "", h("div.scroll", eventFacts(run, details))),
      stackOf(details),
      graph &&
        pane(
          "Before and after",
          "wide",
          h(
            "div.scroll",
            neighbourhood(run, graph, life, (next) => reveal(run, next)),
          ),
        ),
    ),
  ];
}

async function selectionPanel(life: AbortSignal): Promise<Child> {
  const statistics = await ask("statistics", selection());
  if (statistics.histogram.length === 0) return h("p.note", "No slice is in the selection.");
  return h(
    "div.panes",
    pane(
      `${plural(statistics.count, "slice")} selected, by duration`,
      "",
      histogram(statistics.histogram, life),
    ),
    pane("Totals", "", totalsTable(statistics)),
  );
}

export function detailsPanel(
  run: Run,
  life: AbortSignal,
  tell: (details: EventDetails | null) => void,
): HTMLElement {
  return live("drawer", life, [...selectionKeys, "event"], async (panelLife) => {
    const event = selectedEvent();
    const details = event && (await ask("event", pointerTo(event)));
    const contents = details
      ? await eventPanel(run, details, panelLife)
      : hasSelection() && run.tracks.some(hasSlices) && (await selectionPanel(panelLife));
    tell(details);
    return contents;
  });
}
