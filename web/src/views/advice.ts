// The advice that `perfwright advise` saved in a run, with each device's predicted time.
import type { Cells, Finding } from "../answers";
import { ask } from "../api";
import { colorOfCategory } from "../colors";
import { card, type Child, h, styled, titled } from "../dom";
import { formatCell, formatMetric, plural } from "../format";
import { findingItem } from "../parts/finding";
import { categoryLegend } from "../parts/legend";

const stackParts = ["compute", "memory", "invocation", "transfer"];
const devicesShown = 6;

function seconds(cell: Cells[string]): string {
  return formatMetric(Number(cell), "s");
}

/** Devices differ by orders of magnitude, so each stack shows the parts of its own time. */
function deviceRow(device: Cells): Child {
  const parts = stackParts.flatMap((part, index) => {
    const time = Number(device[`${part}_seconds`] ?? 0);
    const look = {
      background: colorOfCategory(index),
      flexGrow: String(time / Number(device.seconds)),
    };
    return time > 0 ? [titled(`${part}: ${seconds(time)}`, styled(look, h("i")))] : [];
  });
  const interval =
    typeof device.low_seconds === "number" &&
    ` ${seconds(device.low_seconds)} to ${seconds(device.high_seconds)}`;
  return [
    h("span", formatCell(device.device)),
    h("span.number", seconds(device.seconds)),
    titled("The 90% interval", h("small", interval)),
    h("span.stack-bar", parts),
  ];
}

function cycleStacks(devices: Cells[]): Child {
  const legend = categoryLegend(stackParts.map((part, index) => [part, colorOfCategory(index)]));
  const list = (shown: Cells[]): Child => h("div.devices", shown.map(deviceRow));
  const others = devices.slice(devicesShown);
  return (
    devices.length > 0 && [
      list(devices.slice(0, devicesShown)),
      others.length > 0 &&
        h("details", h("summary", plural(others.length, "more device")), list(others)),
      h("div.legend", "Each device's time goes to", legend),
    ]
  );
}

function findingOf(row: Cells): Finding {
  return {
    topic: formatCell(row.topic),
    summary: formatCell(row.summary),
    advice: formatCell(row.advice),
    share: Number(row.share ?? 0),
    predicted_speedup: Number(row.predicted_speedup ?? 0),
    function: formatCell(row.function),
    file: formatCell(row.file),
    line: Number(row.line ?? 0),
  };
}

export async function adviceCard(): Promise<Child> {
  const advice = (await ask("result", { result: "advice" })).rows;
  const devices = (await ask("result", { result: "advice_devices" })).rows;
  const items = advice.map((row) => {
    const measured = row.measured_speedup;
    return findingItem(
      findingOf(row),
      typeof measured === "number" &&
        h("p", h("b", `Measured with the patch: ${measured.toFixed(2)}×`)),
      cycleStacks(devices.filter(({ finding }) => finding === row.finding)),
    );
  });
  return card("Advice", h("ul.findings", items));
}
