// SPDX-License-Identifier: Apache-2.0
// Turns the mouse, fingers and keys into choosing, zooming and panning of the plots.

// A shorter drag is a click or a tap.
const MIN_DRAG_PX = 6;
// The steps in which the arrow keys cross the plots.
const CURSOR_STEPS = 50;

class PlotPointers {
  constructor(plots) {
    // The pointers that are down. Each has the x and the time at which its gesture began.
    Object.assign(this, { plots, down: new Map(), gesture: null });
    const { list } = plots;
    list.onpointerdown = (event) => this.onDown(event);
    list.onpointermove = (event) => this.onMove(event);
    list.onpointerup = list.onpointercancel = (event) => this.onUp(event);
    list.onpointerleave = (event) => event.pointerType === "mouse" && plots.moveCursor(null);
    list.ondblclick = () => plots.show(plots.whole);
    list.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    // Two fingers zoom the plots, so the browser must not take them for scrolling.
    list.addEventListener("touchmove", (event) => {
      if (event.touches.length > 1 && event.cancelable) event.preventDefault();
    }, { passive: false });
  }

  xOf(event) {
    return event.clientX - this.plots.list.getBoundingClientRect().left - PLOT_LEFT;
  }

  timeAt(x) {
    return this.plots.range[0] + x * this.plots.secondsPerPixel;
  }

  onDown(event) {
    // The text of a caption can be selected as usual.
    const isOnText = event.pointerType === "mouse" && event.target.closest("figcaption");
    if (event.button || isOnText || this.down.size === 2) return;
    this.plots.list.setPointerCapture(event.pointerId);
    this.down.set(event.pointerId, { x: this.xOf(event) });
    for (const pointer of this.down.values())
      Object.assign(pointer, { firstX: pointer.x, time: this.timeAt(pointer.x) });
    if (this.down.size === 2) this.gesture = "pinch";
    else {
      this.gesture = event.shiftKey ? "pan" : "tap";
      this.before = this.plots.stretch;
    }
  }

  onMove(event) {
    const { plots } = this;
    const pointer = this.down.get(event.pointerId);
    if (!pointer) return event.pointerType !== "touch" && this.showCursorAt(this.xOf(event));
    pointer.x = this.xOf(event);
    if (this.gesture === "tap" && Math.abs(pointer.x - pointer.firstX) >= MIN_DRAG_PX)
      this.gesture = "choose";
    if (this.gesture === "choose") {
      plots.moveCursor(null);
      const edges = [pointer.time, this.timeAt(pointer.x)];
      plots.preview(plots.roundedStretch(edges.map((edge) => clamp(edge, ...plots.range))));
    } else if (this.gesture !== "tap") this.keepTimesUnderPointers();
  }

  keepTimesUnderPointers() {
    const { plots } = this;
    const [a, b] = this.down.values();
    const apart = (x1, x2) => Math.max(Math.abs(x1 - x2), MIN_DRAG_PX);
    const zoomed = b && Math.abs(a.time - b.time) / apart(a.x, b.x);
    const perPixel = b && apart(a.firstX, b.firstX) > MIN_DRAG_PX ? zoomed : plots.secondsPerPixel;
    const from = (a.time + (b ?? a).time - (a.x + (b ?? a).x) * perPixel) / 2;
    plots.show([from, from + perPixel * plots.timeline.width], { isFinal: false });
  }

  onUp(event) {
    const { plots } = this;
    const pointer = this.down.get(event.pointerId);
    if (!this.down.delete(event.pointerId)) return;
    if (this.down.size) {
      // The finger that stays goes on panning.
      for (const other of this.down.values()) other.time = this.timeAt(other.x);
      return;
    }
    // The browser cancels a touch when it scrolls the page.
    const isCancelled = event.type === "pointercancel";
    if (this.gesture === "tap") isCancelled || this.showCursorAt(pointer.x);
    else if (this.gesture !== "choose") plots.onChoice();
    else if (isCancelled || Math.abs(pointer.x - pointer.firstX) < MIN_DRAG_PX)
      plots.preview(this.before);
    else plots.zoomToStretch();
  }

  // A touchpad reports a pinch as the wheel with Ctrl.
  onWheel(event) {
    if (!event.ctrlKey) return;
    event.preventDefault();
    this.plots.scale(2 ** clamp(event.deltaY / 100, -0.5, 0.5), this.timeAt(this.xOf(event)));
  }

  showCursorAt(x) {
    this.plots.moveCursor(this.timeAt(x), this.plots.secondsPerPixel);
  }
}

class PlotKeys {
  constructor(plots) {
    // `anchor` is where the cursor was when Shift began to choose a stretch.
    Object.assign(this, { plots, anchor: null });
    const showAll = () => plots.show(plots.whole);
    const zoomIn = () => plots.scale(0.5, this.cursor);
    this.moves = new Map([
      ["ArrowLeft", () => this.cursor - this.step],
      ["ArrowRight", () => this.cursor + this.step],
      ["Home", () => plots.range[0]],
      ["End", () => plots.range[1]],
    ]);
    this.actions = new Map([
      ["+", zoomIn],
      ["=", zoomIn],
      ["-", () => plots.scale(2, this.cursor)],
      ["Enter", () => plots.zoomToStretch()],
      ["Escape", showAll],
      ["0", showAll],
    ]);
    byId("plots").onkeydown = (event) => this.onKey(event);
  }

  get step() {
    return (this.plots.range[1] - this.plots.range[0]) / CURSOR_STEPS;
  }

  get cursor() {
    const [from, to] = this.plots.range;
    return this.plots.cursor ?? (from + to) / 2;
  }

  moveTo(target, extend) {
    const { plots } = this;
    const time = clamp(target, ...plots.whole);
    const shift = time - clamp(time, ...plots.range);
    this.anchor = extend ? this.anchor ?? this.cursor : null;
    if (shift) plots.show(plots.range.map((edge) => edge + shift));
    if (extend && time !== this.anchor) plots.choose(plots.roundedStretch([this.anchor, time]));
    return time;
  }

  onKey(event) {
    const { key } = event;
    let time = this.cursor;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (this.moves.has(key)) time = this.moveTo(this.moves.get(key)(), event.shiftKey);
    else if (this.actions.has(key)) {
      this.actions.get(key)();
      this.anchor = null;
    } else return;
    event.preventDefault();
    // The reading covers the whole step, so that no spike or gap is skipped.
    this.plots.moveCursor(clamp(time, ...this.plots.range), this.step / 2, { announce: true });
  }
}
