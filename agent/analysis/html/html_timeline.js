// SPDX-License-Identifier: Apache-2.0
// The strip above the plots: the time axis, the marks, and the regions in rows.

const ROW_HEIGHT = 20;
const MAX_ROWS = 8;
// The margins to the left and right of a plot's drawing area, in pixels.
const PLOT_LEFT = 66;
const PLOT_RIGHT = 6;

// Calls `draw` with each visible item and its position, but once for items that share a pixel.
function forEachVisibleItem(items, [from, to], width, draw) {
  const scale = width / (to - from);
  const drawn = new Set();
  for (const item of items) {
    if (item.end < from || item.start > to) continue;
    const left = Math.floor(Math.max(item.start - from, 0) * scale);
    const right = Math.floor((Math.min(item.end, to) - from) * scale);
    const key = (left * 65536 + right) * 16 + item.row;
    if (!drawn.has(key)) draw(item, PLOT_LEFT + left, Math.max(right - left, 1));
    drawn.add(key);
  }
}

class Timeline {
  constructor(regions, marks, onChoose) {
    Object.assign(this, { regions, marks, canvas: byId("timeline").firstElementChild });
    const ends = [];
    for (const region of regions) {
      const free = ends.findIndex((end) => end <= region.start);
      // Past the last row, regions are drawn over each other.
      region.row = free >= 0 ? free : Math.min(ends.length, MAX_ROWS - 1);
      ends[region.row] = Math.max(ends[region.row] ?? 0, region.end);
    }
    for (const mark of marks) mark.row = ends.length;
    this.rowCount = ends.length + (marks.length > 0);
    this.canvas.onmousemove = (event) => {
      this.canvas.title = this.itemsAt(event).slice(0, 20).map((item) => item.name).join("\n");
    };
    this.canvas.onclick = (event) => this.itemsAt(event).slice(-1).forEach(onChoose);
  }

  itemsAt({ offsetX, offsetY }) {
    const perPixel = (this.range[1] - this.range[0]) / this.width;
    const time = this.range[0] + (offsetX - PLOT_LEFT) * perPixel;
    const row = Math.floor(offsetY / ROW_HEIGHT);
    return [...this.regions, ...this.marks].filter(
      (item) =>
        item.row === row && item.start - 2 * perPixel <= time && time <= item.end + 2 * perPixel);
  }

  draw(range, fullWidth) {
    const { canvas } = this;
    const height = (this.rowCount + 1) * ROW_HEIGHT;
    Object.assign(this, { range, width: fullWidth - PLOT_LEFT - PLOT_RIGHT });
    canvas.width = fullWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    Object.assign(canvas.style, { width: `${fullWidth}px`, height: `${height}px` });

    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "12px system-ui, sans-serif";
    context.textBaseline = "middle";
    this.drawRegions(context);
    this.drawMarks(context);
    this.drawAxis(context, height);
  }

  drawRegions(context) {
    const ink = themeColor("text");
    forEachVisibleItem(this.regions, this.range, this.width, (region, left, width) => {
      const top = region.row * ROW_HEIGHT;
      context.fillStyle = nameColor(region.name, 0.35);
      context.fillRect(left, top, width, ROW_HEIGHT - 2);
      context.fillStyle = nameColor(region.name, 1);
      context.fillRect(left, top, Math.min(width, 2), ROW_HEIGHT - 2);
      if (width < 20) return;
      context.save();
      context.beginPath();
      context.rect(left, top, width - 2, ROW_HEIGHT);
      context.clip();
      context.fillStyle = ink;
      context.fillText(region.name, left + 6, top + ROW_HEIGHT / 2);
      context.restore();
    });
  }

  drawMarks(context) {
    let next = PLOT_LEFT + this.width + PLOT_RIGHT;
    context.fillStyle = themeColor("text");
    // Draw from right to left, since a name is drawn only if it ends before the next mark.
    forEachVisibleItem([...this.marks].reverse(), this.range, this.width, (mark, left) => {
      const top = mark.row * ROW_HEIGHT;
      context.fillRect(left, top + 2, 2, ROW_HEIGHT - 6);
      if (left + 8 + context.measureText(mark.name).width < next)
        context.fillText(mark.name, left + 6, top + ROW_HEIGHT / 2);
      next = left;
    });
  }

  drawAxis(context, bottom) {
    const [from, to] = this.range;
    const least = (to - from) / Math.max(this.width / 110, 5);
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= least);
    const decimals = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
    let labelEnd = 0;
    context.fillStyle = themeColor("faint");
    for (let tick = Math.ceil(from / step); tick * step <= to; tick++) {
      const left = Math.round(PLOT_LEFT + ((tick * step - from) / (to - from)) * this.width);
      const label = `${(tick * step).toFixed(decimals)} s`;
      if (left < labelEnd) continue;
      labelEnd = left + context.measureText(label).width + 8;
      context.fillRect(left, bottom - 14, 1, 14);
      if (labelEnd < PLOT_LEFT + this.width + 8) context.fillText(label, left + 4, bottom - 8);
    }
  }
}
