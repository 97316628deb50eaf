// SPDX-License-Identifier: Apache-2.0
// The answers of `report --battery`, and the table of suspends.

const LIFE_UNITS = [[365.25 * 86400, "years"], [86400, "days"], [3600, "hours"], [60, "minutes"]];

// Uses the largest unit of which there are at least two.
function longDuration(seconds) {
  const [size, unit] = LIFE_UNITS.find(([each]) => seconds >= 2 * each) ?? [];
  return size ? `${count(Number((seconds / size).toPrecision(3)))} ${unit}` : amount(seconds, "s");
}

function burstName({ mixed, regular, count: bursts }) {
  if (mixed) return "other bursts";
  return regular ? "regular bursts" : bursts === 1 ? "single burst" : "irregular bursts";
}

function showBattery(battery) {
  const withCurrent = (watts) => amount(watts, "W") +
    (watts !== null && battery.volts ? `, ${amount(watts / battery.volts, "A")}` : "");
  const wattHours = battery.capacity_j / 3600;
  const size = !battery.volts ? amount(wattHours, "Wh", true)
    : `${amount(wattHours / battery.volts, "Ah", true)} at ${amount(battery.volts, "V", true)}`;
  byId("battery-size").textContent = `${size}, drained by ${escapeControls(battery.rail)}`;
  showFigures(byId("battery-figures"), {
    "Battery life": longDuration(battery.life_s),
    Mean: withCurrent(battery.mean_w),
    "Sleep floor": withCurrent(battery.floor_w),
    Bursts: battery.bursts === null ? "–" : count(battery.bursts),
  });
  showTexts(byId("battery-warnings"), battery.warnings);
  const columns = [
    textColumn("Drain", "name"),
    numberColumn("Share", (row) => row.share, percent),
    amountColumn("Mean", "mean_w", "W"),
    countColumn("Count", "count"),
    amountColumn("Period", "period_s", "s"),
    amountColumn("Length", "duration_s", "s"),
    amountColumn("Energy", "energy_j", "J"),
    amountColumn("Charge", "charge_c", "C"),
    amountColumn("Peak", "peak_w", "W"),
  ];
  new Table(byId("battery"), columns, [
    { name: "sleep floor", share: battery.floor_share, mean_w: battery.floor_w },
    ...battery.kinds.map((kind) => ({ ...kind, name: burstName(kind) })),
  ]);
  const aboveFloor = "Energy and charge are those of one burst, above the floor.";
  showTexts(byId("battery-assumptions"),
    [...(battery.kinds.length ? [aboveFloor] : []), ...battery.assumptions]);
  byId("battery").append(byId("battery-assumptions"));
}

function showSuspends(report, plots) {
  const choice = byId("suspend-rail");
  const rails = Object.keys(report.suspends[0].energy_j);
  const isKnown = (rail) => report.suspends.some((suspend) => suspend.energy_j[rail] !== null);
  const inTotal = report.rails.filter((rail) => rail.in_total).map((rail) => rail.name);
  const hasTotal = inTotal.length > 1 && report.rails.length === report.rail_count &&
    report.suspends.some((suspend) => suspend.total_j !== null);
  // null stands for the total.
  const names = [...new Set([...(hasTotal ? [null] : []), ...rails.filter(isKnown), ...rails])];
  for (const name of names) choice.append(element("option", {}, escapeControls(name ?? "total")));

  const rail = () => names[choice.selectedIndex];
  const joules = (row) => (rail() === null ? row.total_j : row.energy_j[rail()]);
  const parts = () => (rail() === null ? inTotal : [rail()]);
  const bounds = (row) => ({
    low: sumOf(parts(), (part) => row.bounds_j[part][0]),
    high: sumOf(parts(), (part) => row.bounds_j[part][1] ?? Infinity),
  });
  const mean = (row) => (joules(row) === null ? null : joules(row) / (row.end - row.start));
  const sources = (row) => [...new Set(parts().map((part) => row.source[part] ?? "–"))].join(", ");
  const columns = [
    zoomColumn("Suspend", plots, false),
    timeColumn("Start"),
    numberColumn("Length", (row) => row.end - row.start, longDuration),
    numberColumn("Energy", joules, amountOrBlank("J")),
    boundsColumn("Bounds", bounds, "J"),
    numberColumn("Mean", mean, amountOrBlank("W")),
    { title: "Known from", value: sources },
    { title: "Woken by", value: (row) => escapeControls(row.woken_by ?? "–") },
  ];
  const rows = report.suspends.map((suspend, i) => ({
    ...suspend,
    name: `suspend ${i + 1}`,
    start: suspend.start_ns / 1e9,
    end: suspend.end_ns / 1e9,
  }));
  const table = new Table(byId("suspends"), columns, rows);
  choice.onchange = () => table.draw();
}
