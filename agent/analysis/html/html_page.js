// SPDX-License-Identifier: Apache-2.0
// Fills the page from its data, which html_data.h describes.

const readEmbeddedJson = (kind) => JSON.parse(document.querySelector(`.${kind}-data`).textContent);

const textColumn = (title, key) => ({ title, value: (row) => row[key] ?? null });
const numberColumn = (title, value, show) => ({ title, value, show, kind: "number" });
const amountOrBlank = (unit) => (size) => (size === undefined ? "" : amount(size, unit));
const amountColumn = (title, key, unit) =>
  numberColumn(title, (row) => row[key], amountOrBlank(unit));
const countColumn = (title, key) =>
  numberColumn(title, (row) => row[key], (value) => (value === undefined ? "" : count(value)));
const duration = (ns) => (ns === undefined ? "" : amount(ns && ns / 1e9, "s"));
const durationColumn = (title, key) => numberColumn(title, (row) => row[key], duration);
// `bounds` returns a row's {low, high}, or undefined.
const boundsColumn = (title, bounds, unit) => ({
  title,
  kind: "number bounds",
  value: (row) => bounds(row)?.low,
  show: (low, row) => (low === undefined ? "" : boundsText(bounds(row), unit)),
});
const timeColumn = (title) =>
  numberColumn(title, (row) => row.start, (seconds) => `${seconds.toFixed(6)} s`);

// Returns the rails with each parent before its children.
function readRails(report) {
  const sources = document.querySelectorAll(".plot-data");
  const children = new Map();
  const names = new Set(report.rails.map((rail) => rail.name));
  report.rails.forEach((rail, position) => {
    const parent = names.has(rail.parent) ? rail.parent : null;
    if (!children.has(parent)) children.set(parent, []);
    children.get(parent).push({ ...rail, source: sources[position] });
  });
  const below = (parent, depth) =>
    (children.get(parent) ?? []).flatMap((rail) => [
      // JSON has 0 J for a rail that was not measured.
      { ...rail, name: escapeControls(rail.name), depth,
        energy_j: rail.energy_j || (rail.mean_w && 0) },
      ...below(rail.name, depth + 1),
    ]);
  return below(null, 0);
}

function readRegion([name, set, startNs, durationNs, regions, flags, items, ...energies]) {
  return {
    name: escapeControls(name),
    set: set && escapeControls(set),
    start: startNs / 1e9,
    end: (startNs + durationNs) / 1e9,
    duration: durationNs / 1e9,
    regions,
    flags,
    items: items ?? undefined,
    energies,
  };
}

function readMark({ name, set, time_ns: timeNs }) {
  const start = timeNs / 1e9;
  return { name: escapeControls(name), set: set && escapeControls(set), start, end: start };
}

function showFigures(list, figures) {
  for (const [title, text] of Object.entries(figures))
    list.append(element("div", {}, element("dt", {}, title), element("dd", {}, text)));
}

function showTexts(list, texts) {
  list.replaceChildren(...texts.map((text) => element("li", {}, escapeControls(text))));
  list.hidden = !texts.length;
}

// Links to the sections, so that the keyboard need not pass through all that lies between.
function showContents() {
  const sections = [...document.querySelectorAll("section:not([hidden])")];
  byId("contents").replaceChildren(...sections.map((section) =>
    element("a", { href: `#${section.id}` }, section.querySelector("h2").textContent)));
}

function showHeader(report) {
  const file = escapeControls(report.file === "-" ? "standard input" : report.file);
  const figures = {
    ...(report.total && {
      [report.total.partial ? "Partial total" : "Total energy"]: amount(report.total.energy_j, "J"),
      "Mean power": amount(report.total.mean_w, "W"),
    }),
    Duration: amount((report.end_ns - report.start_ns) / 1e9, "s"),
    Samples: count(report.samples),
  };
  document.title = `${file}${report.simulated ? " (simulated)" : ""} – railtrace`;
  byId("file").textContent = file;
  byId("simulated").hidden = !report.simulated;
  showFigures(byId("headline"), figures);
  showTexts(byId("metadata"), report.metadata);
  // A label beside the title already shows this warning.
  const warnings = report.warnings.filter((warning) => warning !== "This is simulated data.");
  const hint = "For the rest, use report --json, or narrow the page with --from, --to or --rails.";
  showTexts(byId("warnings"), [...report.left_out.map((text) => `${text} ${hint}`), ...warnings]);
  byId("total-parts").textContent = escapeControls(report.total_parts.description ?? "");
  byId("total-parts").hidden = !report.total;
  byId("license").textContent = readEmbeddedJson("license");
}

const railColumn = {
  ...textColumn("Rail", "name"),
  show: (name, rail, table) => {
    const depth = table.sorted || table.filter.value ? 0 : rail.depth ?? 0;
    return element("span", { style: `margin-left: ${depth * 16}px`, title: name }, name);
  },
};

// The table of all rails in the chosen stretch. It appears with the first choice.
function showStretch(report, plots) {
  const columns = FIGURES.flatMap(([key, title, unit]) => [
    numberColumn(title, (row) => row[key]?.value, amountOrBlank(unit)),
    boundsColumn(`${title} bounds`, (row) => row[key], unit),
  ]);
  const notes = { title: "Notes", kind: "notes", value: (row) => row.notes.join(", ") };
  const table = new Table(byId("stretch"), [railColumn, ...columns, notes], []);
  plots.onChoice = () => {
    const [from, to] = plots.stretch.map(secondsText);
    const rows = plots.all.map((plot) => ({ ...plot.rail, ...plot.measure(plots.stretch) }));
    const wasHidden = byId("stretch").hidden;
    if (report.total && rows.length === report.rail_count)
      table.footer = { name: "total", ...sumFigures(rows.filter((row) => row.in_total)) };
    table.setRows(rows);
    byId("stretch-flags").textContent = `report --from ${from}s --to ${to}s`;
    if (wasHidden) showContents();
  };
}

function showRails(report, rails) {
  const columns = [
    railColumn,
    amountColumn("Energy", "energy_j", "J"),
    amountColumn("Mean", "mean_w", "W"),
    amountColumn("Peak", "peak_w", "W"),
    ...(report.total ? [numberColumn("Share", (rail) => rail.share, percent)] : []),
    countColumn("Samples", "samples"),
    countColumn("Gaps", "gaps"),
    ...(report.shows_time_error ? [durationColumn("Time error", "time_uncertainty_ns")] : []),
    { ...textColumn("Method", "method"), show: (method) => escapeControls(method ?? "") },
  ];
  new Table(byId("rails"), columns, rails, report.total && { name: "total", ...report.total });
}

// Shown at first. Most of the rest are tiny.
const SPENDER_ROWS = 20;

function spenderColumns({ by, rows }) {
  const shown = (name) => element("span", { title: name }, name);
  const id = by === "thread" ? "tid" : "pid";
  return [
    { ...textColumn(by[0].toUpperCase() + by.slice(1), "name"), show: shown },
    ...(rows.some((row) => row.process) ? [textColumn("Process", "process")] : []),
    ...(rows.some((row) => row[id]) ? [numberColumn(id.toUpperCase(), (row) => row[id])] : []),
    amountColumn("Energy", "energy_j", "J"),
    numberColumn("Share", (row) => row.share, percent),
    amountColumn("At least", "low", "J"),
    amountColumn("At most", "high", "J"),
    amountColumn("CPU time", "cpu_s", "s"),
    amountColumn("Power", "power_w", "W"),
  ];
}

function readSpender(row, railJoules) {
  const name = escapeControls(row.name);
  return {
    ...row,
    name: row.kind === "task" ? name : `(${name})`,
    process: row.process && escapeControls(row.process),
    share: row.energy_j === null || !railJoules ? null : row.energy_j / railJoules,
    low: row.bounds_j[0],
    high: row.bounds_j[1],
  };
}

function describeModel({ model, interval_s: interval, cpus }) {
  const part = interval === null ? "The whole run" : `Each ${amount(interval, "s")}`;
  const learned = model === "regression" ? " and the power learned for each row" : "";
  const place = cpus ? `, on CPUs ${cpus}` : "";
  return `${part} was split by CPU time${learned}${place} (model: ${model}).`;
}

// The table of `report --by`, and the flame graph if the split is by function.
function showSpenders(report) {
  const choice = byId("spenders-rail");
  const table = new Table(byId("spenders"), spenderColumns(report.by[0]), []);
  const flame = document.querySelector(".flame-data") &&
    new FlameGraph(byId("flame"), readEmbeddedJson("flame"));
  // It chooses the rail for both, so it goes with the upper one.
  if (flame) byId("flame-matches").before(choice.parentElement);
  table.limit = SPENDER_ROWS;
  byId("spenders-title").textContent = `Energy by ${report.by[0].by}`;
  for (const split of report.by) choice.append(element("option", {}, escapeControls(split.rail)));
  choice.onchange = () => {
    const split = report.by[choice.selectedIndex];
    const joules = report.rails.find((rail) => rail.name === split.rail)?.energy_j;
    byId("spenders-model").textContent = describeModel(split);
    const rows = split.rows.map((row) => readSpender(row, joules));
    table.setRows(rows.sort((a, b) => b.energy_j - a.energy_j));
    flame?.showRail(choice.selectedIndex, joules);
  };
  choice.onchange();
}

// A column of names. Clicking one zooms the plots to that region, mark or suspend.
function zoomColumn(title, plots, hasColor) {
  const show = (name, item) => {
    const style = hasColor ? `background: ${nameColor(name, 1)}` : "display: none";
    const swatch = element("span", { className: "swatch", style });
    return element("button", { title: name, onclick: () => plots.zoomTo(item) }, swatch, name);
  };
  return { ...textColumn(title, "name"), show };
}

function energyColumns(data, regions, choice) {
  const energy = (row) => row.energies[choice.selectedIndex];
  const bits = (words, set) => words.filter((word, bit) => set & (1 << bit));
  const notes = (row) => {
    const [, , , qualityFlags, , cause] = energy(row);
    const gap = cause === undefined ? [] : [`gap: ${escapeControls(cause)}`];
    return [...bits(data.flags, row.flags), ...bits(data.quality_flags, qualityFlags), ...gap];
  };
  const joules = (title, position) =>
    numberColumn(title, (row) => energy(row)[position], amountOrBlank("J"));
  return [
    amountColumn("Duration", "duration", "s"),
    joules("Energy", 0),
    joules("At least", 1),
    joules("At most", 2),
    ...(regions.some((region) => region.items !== undefined)
      ? [countColumn("Items", "items"), joules("Per item", 4)] : []),
    { title: "Notes", kind: "notes", value: (row) => notes(row).join(", ") },
  ];
}

function showRegions(report, data, regions, plots) {
  const choice = byId("region-rail");
  for (const position of data.rails)
    choice.append(element("option", {}, escapeControls(report.rails[position]?.name ?? "total")));

  const included = data.rails.filter((position) => position !== null).length;
  if (included < report.rails.length)
    byId("rails-left-out").textContent =
      `With so many regions, ${included} of ${report.rails.length} rails fit here; ` +
      "--rails chooses others.";

  const energy = energyColumns(data, regions, choice);
  const head = [zoomColumn("Region", plots, true), textColumn("Set", "set"), timeColumn("Start")];
  const sums = (id, title, key) => {
    const columns = [textColumn(title, "name"), countColumn("Regions", "regions"), ...energy];
    byId(id).querySelector(".bar").append(element("span", { className: "hint on-rail" }));
    const rows = data[id].map(readRegion).map((row) => ({ ...row, name: row[key], set: null }));
    return new Table(byId(id), columns, rows);
  };
  const tables = [
    new Table(byId("regions"), [...head, ...energy], regions),
    sums("sets", "Set", "set"),
    sums("names", "Name", "name"),
  ];
  choice.onchange = () => {
    for (const table of tables) table.draw();
    for (const hint of document.querySelectorAll(".on-rail"))
      hint.textContent = `Energy on ${choice.value}`;
  };
  choice.onchange();
}

function showClocks(clocks) {
  const signed = (value, digits) => `${value < 0 ? "" : "+"}${value.toFixed(digits)}`;
  const offset = (ns) => (ns === null ? "–" : `${signed(ns / 1e9, 6)} s`);
  const drift = (ppm, clock) =>
    ppm === null ? "–" : `${signed(ppm, 1)} ± ${clock.drift_uncertainty_ppm.toFixed(1)} ppm`;
  const latency = ({ way, least_latency_ns: least, greatest_latency_ns: greatest }) =>
    `${escapeControls(way)} ${duration(least)} to ${duration(greatest)}`;
  const columns = [
    textColumn("Clock", "name"),
    numberColumn("Offset", (clock) => clock.offset_ns, offset),
    durationColumn("Within", "offset_uncertainty_ns"),
    numberColumn("Drift", (clock) => clock.drift_ppm, drift),
    countColumn("Syncs", "sync_points"),
    countColumn("Steps", "steps"),
    { title: "Latency", value: (clock) => clock.readings.map(latency).join(", ") },
  ];
  const rows = clocks.map((clock) => ({ ...clock, name: escapeControls(clock.name ?? "unnamed") }));
  new Table(byId("clocks"), columns, rows);
}

function showPage() {
  const report = readEmbeddedJson("report");
  const data = readEmbeddedJson("region");
  const rails = readRails(report);
  const regions = data.regions.map(readRegion);
  const marks = report.marks.map(readMark);
  const plots = new Plots(report, rails, regions, marks);
  const columns = [zoomColumn("Mark", plots, false), textColumn("Set", "set"), timeColumn("Time")];
  showHeader(report);
  showStretch(report, plots);
  if (report.battery) showBattery(report.battery);
  showRails(report, rails);
  if (report.suspends?.length) showSuspends(report, plots);
  if (report.by) showSpenders(report);
  showRegions(report, data, regions, plots);
  new Table(byId("marks"), columns, marks);
  showClocks(report.clocks);
  showContents();
  return plots;
}

window.plots = showPage();
