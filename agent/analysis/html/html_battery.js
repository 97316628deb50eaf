// SPDX-License-Identifier: Apache-2.0
// The answers of `report --battery`, and the table of suspends.

const LIFE_UNITS = [[365.25 * 86400, "years"], [86400, "days"], [3600, "hours"], [60, "minutes"]];

// Uses the largest unit of which there are at least two.
function longDuration(seconds) {
  const [size, unit] = LIFE_UNITS.find(([each]) => seconds >= 2 * each) ?? [];
  return size ? `${count(Number((seconds / size).toPrecision(3)))} ${unit}` : amount(seconds, "s");
}

function burstName({ mixed, regular }, position) {
  return mixed ? "other bursts" : `burst ${position + 1}${regular ? "" : " (irregular)"}`;
}

function showBattery(battery) {
  const withCurrent = (watts) => amount(watts, "W") +
    (watts !== null && battery.volts ? `, ${amount(watts / battery.volts, "A")}` : "");
  const size = amount(battery.capacity_j / 3600, "Wh", true);
  const volts = battery.volts ? ` at ${amount(battery.volts, "V", true)}` : "";
  byId("battery-size").textContent = `${size}${volts}, drained by ${escapeControls(battery.rail)}`;
  showFigures(byId("battery-figures"), {
    "Battery life": longDuration(battery.life_s),
    Mean: withCurrent(battery.mean_w),
    "Sleep floor": withCurrent(battery.floor_w),
    Bursts: battery.bursts === null ? "–" : count(battery.bursts),
  });
  showTexts(byId("battery-warnings"), battery.warnings);
  const columns = [
    textColumn("Part", "name"),
    numberColumn("Share", (row) => row.share, percent),
    amountColumn("Mean", "mean_w", "W"),
    countColumn("Count", "count"),
    amountColumn("Period", "period_s", "s"),
    amountColumn("Length", "duration_s", "s"),
    amountColumn("Energy each", "energy_j", "J"),
    amountColumn("Charge each", "charge_c", "C"),
    amountColumn("Peak", "peak_w", "W"),
  ];
  new Table(byId("battery"), columns, [
    { name: "sleep floor", share: battery.floor_share, mean_w: battery.floor_w },
    ...battery.kinds.map((kind, position) => ({ ...kind, name: burstName(kind, position) })),
  ]);
  showTexts(byId("battery-assumptions"), battery.assumptions);
  byId("battery").append(byId("battery-assumptions"));
}

function showSuspends(report, plots) {
  const choice = byId("suspend-rail");
  const rails = Object.keys(report.suspends[0].energy_j);
  const isKnown = (rail) => report.suspends.some((suspend) => suspend.energy_j[rail] !== null);
  const hasTotal = report.suspends.some((suspend) => suspend.total_j !== null);
  // null stands for the total.
  const names = [...new Set([...rails.filter(isKnown), ...(hasTotal ? [null] : []), ...rails])];
  for (const name of names) choice.append(element("option", {}, escapeControls(name ?? "total")));

  const rail = () => names[choice.selectedIndex];
  const joules = (row) => (rail() === null ? row.total_j : row.energy_j[rail()]);
  const bounds = (row) => {
    const [low, high] = (rail() !== null && row.bounds_j[rail()]) || [0, null];
    return { low, high: high ?? Infinity };
  };
  const columns = [
    zoomColumn("Suspend", plots, false),
    timeColumn("Start"),
    numberColumn("Length", (row) => row.end - row.start, longDuration),
    numberColumn("Energy", joules, (value) => amount(value, "J")),
    boundsColumn("Bounds", bounds, "J"),
    { title: "Known from", value: (row) => (rail() === null ? "" : row.source[rail()] ?? "–") },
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
