// SPDX-License-Identifier: Apache-2.0
// A rail's energy, mean and peak in any stretch of time. Where the page has every interval, these
// are the figures of `report --from --to`. Where intervals were joined, the bounds widen, so that
// they still hold the report's figures and bounds. region_integrator.c has the rules.

// The relative error of a sum or difference of the numbers in the page.
const ROUNDING = 2e-5;
const PIECE = { GAP: 1, FROZEN: 2, BEGAN_EARLIER: 4, OTHER_CAUSES: 8 };

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const sumOf = (items, value) => items.reduce((sum, item) => sum + value(item), 0);
// Skips NaN, and returns -Infinity if nothing is left.
const maxOf = (items, value) =>
  items.reduce((most, item) => (value(item) > most ? value(item) : most), -Infinity);

// Binary search. Counts the items that meet the condition, which must all come first.
function countWhile(items, condition) {
  let low = 0;
  for (let high = items.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (condition(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Parses one piece. html_pieces.h describes the format. Times are nanoseconds.
function readPiece(text, previous, causes) {
  const cells = text.split(",");
  const cell = (i, usual) => (cells[i] ? Number(cells[i]) : usual);
  const length = cell(0, previous.length);
  const end = previous.end + length;
  const watts = cell(1, 0);
  const min = cell(4, watts);
  const max = cell(5, min);
  const flags = cell(12, 0);
  const others = flags & PIECE.OTHER_CAUSES ? " and others" : "";
  return {
    start: previous.end, end, length, watts, min, max, flags,
    joules: (watts * length) / 1e9,
    interpolationError: cell(2, 0),
    reported: end - cell(3, 0),
    reach: cell(6, 0),
    peak: cell(7, max),
    least: cell(8, min),
    most: cell(9, max),
    unmeasured: cell(10, 0),
    unmeasuredJoules: cell(11, 0),
    gap: flags & PIECE.GAP ? causes[cell(13, 0)] + others : null,
  };
}

// Parses a rail's data, which html_plot.h describes.
function readSeries(source) {
  const series = JSON.parse(source.textContent);
  const causes = series.causes.map(escapeControls);
  let piece = { end: series.start_ns };
  series.pieces =
    series.pieces.split(";").slice(0, -1).map((text) => (piece = readPiece(text, piece, causes)));
  return series;
}

function piecesBetween(pieces, from, to) {
  return pieces.slice(
    countWhile(pieces, (piece) => piece.end <= from),
    countWhile(pieces, (piece) => piece.start < to));
}

// Bounds the energy from a joined piece's start up to a time, by its lowest and highest power.
function joulesUpTo(piece, time) {
  const before = clamp(time - piece.start, 0, piece.length) / 1e9;
  const after = piece.length / 1e9 - before;
  return {
    low: Math.max(piece.least * before, piece.joules - piece.most * after),
    high: Math.min(piece.most * before, piece.joules - piece.least * after),
  };
}

// One rail in one stretch. `from` and `to` are nanoseconds since the trace's first sample.
class RailStretch {
  constructor(series, from, to, traceLength) {
    // The trace's own ends stand for each rail's first and last sample, and have no time error.
    const [openStart, openEnd] = [from === 0, to === traceLength];
    const { pieces, margin_ns: margin } = series;
    Object.assign(this, { series, from, to });
    this.earliest = [openStart ? from : from - margin, openEnd ? to : to - margin];
    this.latest = [from + margin, to + margin];
    this.overlapping = piecesBetween(pieces, from, to);
    this.nearby = piecesBetween(pieces, this.earliest[0] - openStart, this.latest[1] + openEnd);

    // These go on until the meter has reported all of the stretch's energy.
    const first = countWhile(pieces, (piece) => piece.end <= this.earliest[0]);
    const last = countWhile(pieces, (piece) => piece.reported < this.latest[1]);
    this.outer = pieces.slice(first, last + 1);
    this.reportedBefore = pieces[first - 1]?.reported ?? series.first_reported_ns;
    this.next = pieces.slice(last + 1, last + 2);
    this.isPartial = (from < series.first_ns && !openStart && series.zero_from_ns === undefined) ||
      (to > series.last_ns && !openEnd) || !this.overlapping.length;
    this.gaps = [...new Set(this.nearby.flatMap((piece) => piece.gap ?? []))];
  }

  overlap(piece) {
    return Math.min(piece.end, this.to) - Math.max(piece.start, this.from);
  }

  isWhole(piece) {
    return this.overlap(piece) === piece.length;
  }

  // Whether the page cannot tell which of the piece's intervals lie in the stretch.
  isCut(piece) {
    return piece.reach > 0 && !this.isWhole(piece);
  }

  // Energy that was counted during a gap cannot be divided over parts of the gap.
  estimatedJoules(piece) {
    if (this.isWhole(piece)) return piece.joules;
    if (piece.gap !== null && Number.isNaN(piece.max)) return 0;
    const isCapped = piece.flags & PIECE.BEGAN_EARLIER && !piece.reach && piece.max < piece.watts;
    return ((isCapped ? piece.max : piece.watts) * this.overlap(piece)) / 1e9;
  }

  // Returns the least and the most time of the piece that counts in the stretch's mean.
  measuredTime(piece) {
    const overlap = this.overlap(piece);
    const most = Math.min(overlap, piece.length - piece.unmeasured);
    if (piece.gap !== null && !this.isWhole(piece)) return [0, piece.reach ? most : 0];
    return [Math.max(overlap - piece.unmeasured, 0), most];
  }

  // The energy from the first outer piece to the last sample before a time, at the least.
  leastJoulesBefore(time) {
    return sumOf(this.outer, (piece) => {
      if (piece.end <= time) return piece.joules;
      return piece.reach && piece.start < time ? joulesUpTo(piece, time - piece.reach).low : 0;
    });
  }

  // The same to the sample at which all energy up to that time was reported, at the most.
  mostJoulesBefore(time) {
    if (time <= this.reportedBefore) return 0;
    const count = countWhile(this.outer, (piece) => piece.reported < time);
    const sum = sumOf(this.outer.slice(0, count), (piece) => piece.joules);
    const last = this.outer[count];
    if (!last) return sum;
    return sum + (last.reach ? joulesUpTo(last, time + last.reach).high : last.joules);
  }

  // The most energy that the meter had not reported when its samples ended.
  unreportedJoules() {
    const { series } = this;
    const end = Math.min(this.to, series.last_ns);
    if (series.polled)
      return (series.highest_w * Math.max(end + series.update_ns - series.last_ns, 0)) / 1e9;
    if (!series.may_lag) return 0;
    if (!this.gaps.length && this.outer.some((piece) => piece.gap !== null)) return Infinity;
    const time = Math.max(end - series.reported_ns, 0);
    if (time > series.max_estimated_share * Math.max(end - this.from, 0)) return Infinity;
    return (series.highest_w * time) / 1e9;
  }

  // Bounds the energy that was recorded. More may have been used in gaps.
  recordedJoules() {
    const { series, outer } = this;
    const error = sumOf([...outer, ...this.next], (piece) => piece.interpolationError);
    const low = this.leastJoulesBefore(this.earliest[1]) - this.mostJoulesBefore(this.latest[0]);
    const high = this.mostJoulesBefore(this.latest[1]) - this.leastJoulesBefore(this.earliest[0]);
    const step = series.step_j + Math.min((high + error) * series.rounded_share, 1e-6);
    const slack =
      (error + step) * (1 + ROUNDING) + sumOf(outer, (piece) => piece.joules) * ROUNDING;
    const froze = this.nearby.some((piece) => piece.flags & PIECE.FROZEN);
    const unreported = froze ? Infinity : this.unreportedJoules() * (1 + ROUNDING);
    return { low: Math.max(low - slack, 0), high: high + slack + unreported };
  }

  energy(recorded) {
    const joules = sumOf(this.overlapping, (piece) => this.estimatedJoules(piece));
    const high = this.gaps.length || this.isPartial ? Infinity : recorded.high;
    const isKnown = this.overlapping.some((piece) =>
      this.isWhole(piece) ? piece.joules > 0 || piece.max >= 0
        : piece.gap === null && piece.max >= 0);
    const value = isKnown || high < Infinity ? clamp(joules, recorded.low, high) : null;
    return { value, low: recorded.low, high };
  }

  // The mean leaves out the time whose energy is unknown, and so do its bounds.
  mean(recorded) {
    const { series, overlapping } = this;
    const zeroTime =
      Math.max(series.first_ns - Math.max(series.zero_from_ns ?? Infinity, this.from), 0);
    const [least, most] = [0, 1].map((i) => sumOf(overlapping, (p) => this.measuredTime(p)[i]));
    if (!least || series.changed_once) return { value: null, low: 0, high: Infinity };

    const measured = overlapping.filter((piece) => this.measuredTime(piece)[0]);
    const joules = sumOf(measured, (piece) =>
      Math.max(this.estimatedJoules(piece) - piece.unmeasuredJoules, 0));
    const unmeasured = sumOf(this.outer, (piece) => piece.unmeasuredJoules) * (1 + ROUNDING);
    const isOutside = (piece) => piece.gap !== null && !piece.reach && !this.isWhole(piece);
    const outside = sumOf(overlapping.filter(isOutside), (piece) => piece.joules) * (1 - ROUNDING);
    const low = (Math.max(recorded.low - unmeasured, 0) * 1e9) / (most + zeroTime);
    const high = ((recorded.high - outside) * 1e9) / (least + zeroTime);
    return { value: clamp((joules * 1e9) / (least + zeroTime), low, high), low, high };
  }

  // A report's peak is never below its mean, and is a lower bound on the plotted power.
  peak(mean) {
    const { overlapping } = this;
    const highest = maxOf(overlapping, (piece) => piece.peak);
    const certain = maxOf(overlapping, (piece) => (this.isCut(piece) ? NaN : piece.peak));
    if (highest < 0 || (certain < 0 && mean.value === null))
      return { value: null, low: 0, high: Infinity };

    const isExact = !overlapping.some((piece) => this.isCut(piece)) && mean.value !== null;
    const highestMean = isExact ? mean.value
      : Math.min(mean.high, maxOf(overlapping, (piece) => piece.most));
    const value = Math.max(highest, mean.value);
    const low = Math.max(certain, isExact ? mean.value : mean.low);
    const high = Math.max(value, highestMean, maxOf(overlapping, (piece) => piece.max));
    return { value, low: low * (1 - ROUNDING), high: high * (1 + ROUNDING) };
  }

  // A value is null if it is unknown, and an upper bound is Infinity if there is none.
  figures() {
    const recorded = this.recordedJoules();
    const mean = this.mean(recorded);
    const cut = this.overlapping.filter((piece) => this.isCut(piece));
    const notes = [
      ...this.gaps.slice(0, 3).map((cause) => `gap: ${cause}`),
      this.gaps.length > 3 && "other gaps",
      this.isPartial && "partly recorded",
      recorded.high === Infinity && !this.gaps.length && !this.isPartial && "counter had not moved",
      this.series.polled && "bounds estimated",
      sumOf(cut, (piece) => piece.length) > 0.01 * (this.to - this.from) && "samples thinned",
    ].filter(Boolean);
    return { energy: this.energy(recorded), mean, peak: this.peak(mean), notes };
  }
}

// Adds up the figures of several rails. Their peaks need not coincide, so the sum has none.
function sumFigures(all) {
  const add = (key) => ({
    value: all.some((rail) => rail[key].value === null)
      ? null : sumOf(all, (rail) => rail[key].value),
    low: sumOf(all, (rail) => rail[key].low),
    high: sumOf(all, (rail) => rail[key].high),
  });
  return { energy: add("energy"), mean: add("mean"), notes: [] };
}
