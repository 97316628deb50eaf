// SPDX-License-Identifier: Apache-2.0
// One dygraph for each rail, all on one time range. Times are seconds since the first sample.
// dygraphs writes its labels with innerHTML, so never pass it a rail's name.

const SHORTEST_RANGE = 1e-6;

// Parses a plot's JSON into its horizontal segments. html_plot.h describes the format.
function readPieces(source, startNs) {
  const pieces = [];
  let timeNs = startNs;
  for (const entry of JSON.parse(source.textContent)) {
    const start = timeNs / 1e9;
    timeNs += entry[0] ?? entry;
    if (!Array.isArray(entry)) continue;
    const [, min = null, mean = min, max = min, mixed] = entry;
    pieces.push({ start, end: timeNs / 1e9, min, mean, max, gap: min === null || !!mixed });
  }
  return pieces;
}

// Each piece is drawn as a horizontal line. A null breaks the line.
function piecesToGraphRows(pieces) {
  return pieces.flatMap(({ start, end, mean, gap }, i) => {
    const rows = gap ? [[start, null], [end, null]] : [[start, mean], [end, mean]];
    return pieces[i + 1]?.start > end ? [...rows, [end, null]] : rows;
  });
}

function gapHatchPattern(context) {
  const tile = element("canvas", { width: 7, height: 7 }).getContext("2d");
  tile.fillStyle = themeColor("gap");
  tile.globalAlpha = 0.12;
  tile.fillRect(0, 0, 7, 7);
  tile.globalAlpha = 0.7;
  for (let i = 0; i < 7; i++) tile.fillRect(i, 6 - i, 1, 1);
  return context.createPattern(tile.canvas, "repeat");
}

class Plot {
  constructor(plots, rail) {
    Object.assign(this, { plots, rail, graph: null, pieces: [] });
    const figures = `${amount(rail.energy_j, "J")} · mean ${amount(rail.mean_w, "W")}`;
    this.reading = element("output", { ariaLive: "off" });
    this.area = element("div", { className: "graph" });
    this.node = element("figure", {},
      element("figcaption", {},
        element("span", { className: "name" }, rail.name),
        element("span", { className: "figures" }, figures),
        this.reading),
      this.area);
  }

  // Returns the axis ranges. The power axis runs from 0 to just above the highest visible peak.
  axisRanges() {
    const [from, to] = this.plots.range;
    this.visiblePieces = this.pieces.filter((piece) => piece.end > from && piece.start < to);
    const peak = this.visiblePieces.reduce((most, piece) => Math.max(most, piece.max), 0);
    return { dateWindow: [from, to], valueRange: [0, 1.1 * peak || 1] };
  }

  open() {
    if (this.graph) return;
    this.pieces = readPieces(this.rail.source, this.plots.startNs);
    const rows = this.pieces.length ? piecesToGraphRows(this.pieces) : [[0, null]];
    const host = element("div", { style: "width: 100%; height: 100%" });
    this.area.append(host);
    this.graph = new Dygraph(host, rows, {
      ...this.axisRanges(),
      labels: ["time", "mean"],
      colors: [themeColor("line")],
      strokeWidth: 1.5,
      legend: "never",
      highlightCircleSize: 0,
      rightGap: PLOT_RIGHT,
      gridLineColor: themeColor("rule"),
      gridLineWidth: 1,
      axisLineColor: themeColor("rule"),
      axes: {
        x: { drawAxis: false, drawGrid: false },
        y: {
          axisLabelWidth: PLOT_LEFT - 6,
          pixelsPerLabel: 24,
          axisLabelFormatter: (watts) => amount(watts, "W", true),
        },
      },
      underlayCallback: (context, area, graph) => this.drawBehind(context, area, graph),
      drawCallback: (graph, isFirst) => isFirst || this.plots.copyRangeFrom(graph),
    });
  }

  close() {
    this.graph?.destroy();
    this.area.replaceChildren();
    Object.assign(this, { graph: null, pieces: [], visiblePieces: [] });
  }

  drawBehind(context, area, graph) {
    const range = graph.xAxisRange();
    const band = themeColor("band");
    const gaps = new Path2D();
    context.save();
    forEachVisibleItem(this.plots.regions, range, area.w, (region, left, width) => {
      // Narrow regions are fainter, since thousands of them would add up to a solid colour.
      context.fillStyle = nameColor(region.name, this.plots.shade / (width < 3 ? 3 : 1));
      context.fillRect(left, area.y, width, area.h);
    });
    context.fillStyle = themeColor("faint");
    context.globalAlpha = 0.4;
    forEachVisibleItem(this.plots.marks, range, area.w, (mark, left) =>
      context.fillRect(left, area.y, 1, area.h));
    context.globalAlpha = 1;
    context.fillStyle = band;
    for (const { start, end, min, max, gap } of this.visiblePieces) {
      // Round to whole pixels, so that even the narrowest peak is drawn in full colour.
      const left = Math.floor(Math.max(graph.toDomXCoord(start), area.x));
      const width = Math.ceil(Math.min(graph.toDomXCoord(end), area.x + area.w)) - left;
      const top = graph.toDomYCoord(max);
      if (gap) gaps.rect(left, area.y, width, area.h);
      if (min !== null && (gap || min < max))
        context.fillRect(left, top, Math.max(width, 2), Math.max(graph.toDomYCoord(min) - top, 1));
    }
    context.fillStyle = gapHatchPattern(context);
    context.fill(gaps);
    context.restore();
  }

  // Describes all the pieces under the cursor, so that a narrow peak can be read.
  describePower(from, to) {
    const under = this.visiblePieces.filter((piece) => piece.end > from && piece.start < to);
    const measured = under.filter((piece) => piece.min !== null);
    const words = under.some((piece) => piece.gap) ? ["gap"] : [];
    if (measured.length) {
      const min = amount(Math.min(...measured.map((piece) => piece.min)), "W");
      const max = amount(Math.max(...measured.map((piece) => piece.max)), "W");
      words.unshift(min === max ? max : `${min} to ${max}`);
    }
    return words.join(", ") || "not recorded";
  }
}

class Plots {
  constructor(report, rails, regions, marks) {
    const start = report.start_ns / 1e9;
    const whole = [start, Math.max(report.end_ns / 1e9, start + SHORTEST_RANGE)];
    Object.assign(this, { regions, marks, whole, range: whole, startNs: report.start_ns });
    this.list = byId("plot-list");
    this.timeline = new Timeline(regions, marks, (item) => this.zoomTo(item));
    // The opacity of a region's background. It falls as more regions overlap.
    this.shade = Math.min(0.12, 0.4 / this.timeline.rowCount);
    this.all = rails.map((rail) => new Plot(this, rail));
    for (const plot of this.all) this.list.append(plot.node);
    this.watchScrolling();
    this.watchControls();
  }

  get opened() {
    return this.all.filter((plot) => plot.graph);
  }

  // Only plots in or near the viewport are created, so zooming is fast with any number of rails.
  watchScrolling() {
    const byNode = new Map(this.all.map((plot) => [plot.node, plot]));
    const observer = new IntersectionObserver(
      (entries) => {
        for (const { target, isIntersecting } of entries)
          byNode.get(target)[isIntersecting ? "open" : "close"]();
      },
      { root: byId("plots"), rootMargin: "200px" });
    for (const node of byNode.keys()) observer.observe(node);
  }

  watchControls() {
    byId("zoom-in").onclick = () => this.scale(0.5);
    byId("zoom-out").onclick = () => this.scale(2);
    byId("zoom-reset").onclick = () => this.show(this.whole);
    byId("plot-filter").oninput = ({ target }) => {
      for (const { node, rail } of this.all)
        node.hidden = !rail.name.toLowerCase().includes(target.value.toLowerCase());
    };
    this.list.ondblclick = () => this.show(this.whole);
    this.list.onmousemove = (event) =>
      this.moveCursorTo(event.clientX - this.list.getBoundingClientRect().left);
    this.list.onmouseleave = () => this.moveCursorTo(-1);
    new ResizeObserver(() => {
      for (const plot of this.opened) plot.graph.resize();
      this.show(this.range);
    }).observe(this.list);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => {
      for (const plot of this.opened) {
        plot.close();
        plot.open();
      }
      this.show(this.range);
    };
  }

  moveCursorTo(x) {
    const [from, to] = this.range;
    const perPixel = (to - from) / this.timeline.width;
    const time = from + (x - PLOT_LEFT) * perPixel;
    const inside = time >= from && time <= to;
    const when = `${time.toFixed(Math.max(0, Math.ceil(-Math.log10(perPixel))))} s`;
    byId("cursor").hidden = !inside;
    byId("cursor").style.left = `${x}px`;
    for (const plot of this.opened)
      plot.reading.value =
        inside ? `${plot.describePower(time - perPixel, time + perPixel)} at ${when}` : "";
  }

  // The user has zoomed or panned that graph. It is still drawing, so update the others later.
  copyRangeFrom(graph) {
    if (this.showing) return;
    const range = graph.xAxisRange();
    if (range.some((edge, i) => edge !== this.range[i])) queueMicrotask(() => this.show(range));
  }

  show([from, to]) {
    const [first, last] = this.whole;
    const length = Math.min(Math.max(to - from, SHORTEST_RANGE), last - first);
    const start = Math.max(Math.min(from, last - length), first);
    this.range = [start, start + length];
    this.showing = true;
    for (const plot of this.opened) plot.graph.updateOptions(plot.axisRanges());
    this.showing = false;
    this.timeline.draw(this.range, this.list.clientWidth);
  }

  scale(factor, [from, to] = this.range) {
    const margin = ((to - from) * (factor - 1)) / 2;
    this.show([from - margin, to + margin]);
  }

  // A mark has no duration, so show a hundredth of the trace around it.
  zoomTo({ start, end }) {
    const margin = start < end ? 0 : (this.whole[1] - this.whole[0]) / 200;
    this.scale(1.2, [start - margin, end + margin]);
    byId("power").scrollIntoView({ block: "nearest" });
  }
}
