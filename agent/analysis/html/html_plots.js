// SPDX-License-Identifier: Apache-2.0
// One dygraph for each rail, all on one time range. Times are seconds since the first sample.
// dygraphs writes its labels with innerHTML, so never pass it a rail's name.

const SHORTEST_RANGE = 1e-6;
const FIGURES = [["energy", "Energy", "J"], ["mean", "Mean", "W"], ["peak", "Peak", "W"]];

const nanoseconds = (seconds) => Math.round(seconds * 1e9);
// As `report --from` takes it: to the nanosecond, with no exponent and no trailing zeros.
const secondsText = (seconds) => seconds.toFixed(9).replace(/\.?0+$/, "");

// Each piece is drawn as a horizontal line. A null breaks the line.
function piecesToGraphRows(pieces) {
  return pieces.flatMap(({ start, end, watts, min, max, gap }) => {
    const height = gap !== null || Number.isNaN(max) ? null : clamp(watts, min, max);
    return [[start / 1e9, height], [end / 1e9, height]];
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
    Object.assign(this, { plots, rail, graph: null, visiblePieces: [] });
    this.figures = element("span", { className: "figures" });
    this.reading = element("output", { ariaLive: "off" });
    this.gapLabels = element("div", { className: "gap-labels" });
    this.area = element("div", { className: "graph" });
    this.node = element("figure", {},
      element("figcaption", {},
        element("span", { className: "name", title: rail.name }, rail.name),
        this.figures,
        this.reading),
      this.area);
  }

  get series() {
    return (this.parsed ??= readSeries(this.rail.source));
  }

  piecesBetween(from, to) {
    return piecesBetween(this.series.pieces, from * 1e9, to * 1e9);
  }

  measure(stretch) {
    const [from, to] = stretch.map(nanoseconds);
    return new RailStretch(this.series, from, to, this.plots.traceLength).figures();
  }

  showFigures() {
    const figures = this.measure(this.plots.stretch);
    this.figures.replaceChildren(...FIGURES.map(([key, title, unit]) =>
      element("span", {},
        element("span", { className: "title" }, title),
        element("span", { className: "value" }, amount(figures[key].value, unit)),
        element("small", {}, boundsText(figures[key], unit).replace(/^–$/, "")))));
  }

  // Returns the axis ranges. The power axis runs from 0 to just above the highest visible peak.
  axisRanges() {
    this.visiblePieces = this.piecesBetween(...this.plots.range);
    const peak = Math.max(maxOf(this.visiblePieces, (piece) => piece.max), 0);
    return { dateWindow: [...this.plots.range], valueRange: [0, 1.1 * peak || 1] };
  }

  open() {
    if (this.graph) return;
    const { pieces } = this.series;
    const host = element("div", { style: "width: 100%; height: 100%", ariaHidden: "true" });
    this.area.append(host, this.gapLabels);
    this.graph = new Dygraph(host, pieces.length ? piecesToGraphRows(pieces) : [[0, null]], {
      ...this.axisRanges(),
      labels: ["time", "mean"],
      colors: [themeColor("line")],
      strokeWidth: 1.5,
      legend: "never",
      interactionModel: {},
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
    });
    this.showFigures();
  }

  close() {
    this.graph?.destroy();
    this.area.replaceChildren();
    Object.assign(this, { graph: null, visiblePieces: [] });
  }

  drawBehind(context, area, graph) {
    const range = graph.xAxisRange();
    const hatching = new Path2D();
    const gaps = [];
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
    context.fillStyle = themeColor("band");
    for (const { start, end, min, max, gap } of this.visiblePieces) {
      // Round to whole pixels, so that even the narrowest peak is drawn in full colour.
      const left = Math.floor(Math.max(graph.toDomXCoord(start / 1e9), area.x));
      const width = Math.ceil(Math.min(graph.toDomXCoord(end / 1e9), area.x + area.w)) - left;
      const top = graph.toDomYCoord(max);
      if (gap !== null) {
        hatching.rect(left, area.y, width, area.h);
        gaps.push({ text: `gap: ${gap}`, left, width });
      }
      if (min >= 0 && (gap !== null || min < max))
        context.fillRect(left, top, Math.max(width, 2), Math.max(graph.toDomYCoord(min) - top, 1));
    }
    context.fillStyle = gapHatchPattern(context);
    context.fill(hatching);
    context.font = "11px system-ui, sans-serif";
    this.labelGaps(gaps, area, (text) => context.measureText(text).width + 8);
    context.restore();
  }

  // A label starts at its gap, or near the right edge ends there, in the first of three rows that
  // has room. A cause is not repeated close by, which leaves room for other causes.
  labelGaps(gaps, area, widthOf) {
    const rowEnds = [0, 0, 0];
    const nextPlaces = new Map();
    const labels = [];
    for (const gap of gaps) {
      if (gap.left < nextPlaces.get(gap.text)) continue;
      const width = widthOf(gap.text);
      const fits = gap.left + width <= area.x + area.w;
      const left = fits ? gap.left : Math.max(gap.left + gap.width - width, area.x);
      const row = rowEnds.findIndex((end) => end <= left);
      if (row < 0) continue;
      rowEnds[row] = left + width;
      nextPlaces.set(gap.text, left + 2 * width);
      labels.push(element("span", { style: `left: ${left}px; top: ${2 + 17 * row}px` }, gap.text));
    }
    this.gapLabels.replaceChildren(...labels);
  }

  // Describes all the pieces under the cursor, so that a narrow peak can be read.
  describePower(from, to) {
    const under = this.piecesBetween(from, to);
    const words = [...new Set(under.flatMap(({ gap }) => (gap === null ? [] : `gap: ${gap}`)))];
    const highest = maxOf(under, (piece) => piece.max);
    if (highest >= 0) {
      const min = amount(-maxOf(under, (piece) => -piece.min), "W");
      const max = amount(highest, "W");
      words.unshift(min === max ? max : `${min} to ${max}`);
    }
    return words.join(", ") || "not recorded";
  }
}

// `range` is the time that is shown, and `stretch` the time that the figures are for. They are the
// same except for rounding, during a drag, and for a region, which is shown with a margin.
class Plots {
  constructor(report, rails, regions, marks) {
    const start = report.start_ns / 1e9;
    const whole = [start, Math.max(report.end_ns, report.start_ns + 1) / 1e9];
    Object.assign(this, { regions, marks, whole, range: whole, stretch: whole, cursor: null });
    this.traceLength = report.trace_ns;
    this.list = byId("plot-list");
    this.timeline = new Timeline(regions, marks, (item) => this.zoomTo(item));
    // The opacity of a region's background. It falls as more regions overlap.
    this.shade = Math.min(0.12, 0.4 / this.timeline.rowCount);
    this.all = rails.map((rail) => new Plot(this, rail));
    for (const plot of this.all) this.list.append(plot.node);
    // Called when the user has finished choosing a stretch.
    this.onChoice = () => {};
    this.draw();
    this.watchScrolling();
    this.watchControls();
    new PlotPointers(this);
    new PlotKeys(this);
  }

  get opened() {
    return this.all.filter((plot) => plot.graph);
  }

  get secondsPerPixel() {
    return (this.range[1] - this.range[0]) / this.timeline.width;
  }

  // The decimals of a time that tell one pixel from the next.
  get decimals() {
    return clamp(Math.ceil(-Math.log10(this.secondsPerPixel)), 0, 9);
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
    byId("stretch-from").onchange = byId("stretch-to").onchange = (event) => this.onTyped(event);
    new ResizeObserver(() => {
      for (const plot of this.opened) plot.graph.resize();
      this.draw();
    }).observe(this.list);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => {
      for (const plot of this.opened) {
        plot.close();
        plot.open();
      }
      this.draw();
    };
  }

  onTyped({ target }) {
    const [first, last] = this.whole;
    const isStart = target.id === "stretch-from";
    const typed = readSeconds(target.value);
    const time = clamp(typed, first, last);
    const isValid = isStart ? time < last : time > first;
    target.setCustomValidity(isValid ? ""
      : `Write a time from ${secondsText(first)} to ${secondsText(last)} s, such as 1.5 or 200ms.`);
    if (!target.reportValidity()) return;
    // The other end gives way if it would come on the wrong side.
    const [from, to] = this.stretch;
    this.preview(isStart ? [time, to > time ? to : last] : [from < time ? from : first, time]);
    this.zoomToStretch();
  }

  // Sorts the edges, and drops the digits that are finer than a pixel.
  roundedStretch(edges) {
    const sorted = [...edges].sort((a, b) => a - b);
    return sorted.map((edge) =>
      this.whole.find((end) => Math.abs(end - edge) < this.secondsPerPixel / 2) ??
        clamp(Number(edge.toFixed(this.decimals)), ...this.whole));
  }

  // Shows the figures of the plots in view only, which is fast enough for a drag.
  preview(stretch) {
    if (nanoseconds(stretch[0]) >= nanoseconds(stretch[1])) return;
    this.stretch = stretch;
    for (const plot of this.opened) plot.showFigures();
    this.drawStretch();
  }

  choose(stretch) {
    this.preview(stretch);
    this.onChoice();
  }

  drawStretch() {
    const [from, to] = this.stretch;
    const [first, last] = this.range;
    const width = (seconds) => `${clamp(seconds, 0, last - first) / this.secondsPerPixel}px`;
    byId("before-stretch").style = `left: ${PLOT_LEFT}px; width: ${width(from - first)}`;
    byId("after-stretch").style = `right: ${PLOT_RIGHT}px; width: ${width(last - to)}`;
    for (const [id, time] of [["stretch-from", from], ["stretch-to", to]]) {
      byId(id).value = secondsText(time);
      byId(id).setCustomValidity("");
    }
    byId("stretch-length").textContent = amount(to - from, "s");
  }

  // Each plot then reads its power within `radius` seconds of that time. null hides the cursor.
  moveCursor(time, radius, { announce = false } = {}) {
    const [from, to] = this.range;
    this.cursor = time !== null && time >= from && time <= to ? time : null;
    byId("cursor").hidden = this.cursor === null;
    byId("cursor").style.left = `${PLOT_LEFT + (time - from) / this.secondsPerPixel}px`;
    for (const plot of this.opened)
      plot.reading.value = this.cursor === null ? ""
        : `${plot.describePower(time - radius, time + radius)} at ${time.toFixed(this.decimals)} s`;
    if (announce)
      byId("spoken").textContent = this.opened.slice(0, 3)
        .map(({ rail, reading }) => `${rail.name}: ${reading.value}`).join("; ");
  }

  setRange([from, to]) {
    const [first, last] = this.whole;
    const length = Math.max(to - from, SHORTEST_RANGE);
    const start = clamp(from, first, last - length);
    this.range = length >= last - first ? this.whole : [start, start + length];
    this.draw();
  }

  draw() {
    this.timeline.draw(this.range, this.list.clientWidth);
    for (const plot of this.opened) plot.graph.updateOptions(plot.axisRanges());
    this.drawStretch();
    this.moveCursor(null);
  }

  // Shows that time, and makes it the stretch.
  show(range, { isFinal = true } = {}) {
    this.setRange(range);
    this.preview(this.roundedStretch(this.range));
    if (isFinal) this.onChoice();
  }

  zoomToStretch() {
    this.setRange(this.stretch);
    this.onChoice();
  }

  // Keeps the time `centre` in its place.
  scale(factor, centre = (this.range[0] + this.range[1]) / 2) {
    this.show(this.range.map((edge) => centre + (edge - centre) * factor));
  }

  // A mark has no duration, so show a hundredth of the trace around it.
  zoomTo({ start, end }) {
    const margin = start < end ? (end - start) / 10 : (this.whole[1] - this.whole[0]) / 200;
    this.show([start - margin, end + margin], { isFinal: false });
    this.choose([start, end].map((edge) => clamp(edge, ...this.whole)));
    byId("power").scrollIntoView({ block: "nearest" });
    byId("plots").focus({ preventScroll: true });
  }
}
