// The part of the run that is on screen, and what is picked out in it.

/** One direction of the view: a window of at least `least` on 0 to `whole`. */
class Extent {
  constructor(whole, least) {
    Object.assign(this, { whole, least: Math.min(least, whole), from: 0, size: whole });
  }

  get to() {
    return this.from + this.size;
  }

  set(from, size) {
    this.size = clamp(size, this.least, this.whole);
    this.from = clamp(from + (size - this.size) / 2, 0, this.whole - this.size);
    redraw();
  }

  /** Magnifies by `factor`, keeping still the point at `share` of the window. */
  zoom(factor, share = 0.5) {
    const size = clamp(this.size / factor, this.least, this.whole);
    this.set(this.from + (this.size - size) * share, size);
  }

  pan(share) {
    this.set(this.from + this.size * share, this.size);
  }
}

const AXIS_HEIGHT = 24;
const STRIP_HEIGHT = 14;
const LANE_HEIGHT = 22;

const view = {
  time: new Extent(data.end || data.ticks_per_second, 100),
  rows: new Extent(Math.max(laneCount, 1), 4),
  /** The plot's place on the canvas, in CSS pixels. */
  left: 0,
  width: 1,
  top: AXIS_HEIGHT + STRIP_HEIGHT + 10,
  height: 1,
  selected: null,
  hovered: null,
  showsCritical: true,
  /** The attempts that the search found, and a flag for each attempt; null with no search. */
  matches: null,
  isMatch: null,

  measure(canvas) {
    this.left = canvas.clientWidth < 600 ? 96 : 132;
    this.width = Math.max(canvas.clientWidth - this.left - 2, 1);
    this.height = Math.round(clamp(laneCount * LANE_HEIGHT, 2 * LANE_HEIGHT, clamp(innerHeight * 0.55, 320, 720)));
    this.rows.least = Math.min(this.rows.whole, this.height / (1.5 * LANE_HEIGHT));
  },
  x: (time) => view.left + ((time - view.time.from) / view.time.size) * view.width,
  y: (lane) => view.top + ((lane - view.rows.from) / view.rows.size) * view.height,
  timeAt: (x) => view.time.from + ((x - view.left) / view.width) * view.time.size,
  laneAt: (y) => view.rows.from + ((y - view.top) / view.height) * view.rows.size,
  laneHeight: () => view.height / view.rows.size,
  visibleLanes: () => [Math.floor(view.rows.from), Math.min(Math.ceil(view.rows.to), laneCount)],
  /** A time's place, kept near the canvas, since far coordinates lose precision. */
  nearX: (time) => clamp(view.x(time), view.left - 8, view.left + view.width + 8),

  ticks() {
    const { step, values } = roundTicks(seconds(this.time.from), seconds(this.time.to), this.width / 90);
    const decimals = clamp(-Math.floor(Math.log10(step) + 1e-9), 0, 20);
    const label = (value) => `${decimals ? value.toFixed(decimals) : format.count(value)} s`;
    return values.map((value) => ({ x: Math.round(this.x(value * data.ticks_per_second)), label: label(value) }));
  },
};

const redraw = oncePerFrame(draw);

function draw() {
  view.measure(byId("gantt"));
  drawGantt(byId("gantt"));
  drawUsage(byId("usage"));
  byId("range").value = `${format.instant(view.time.from)} to ${format.instant(Math.min(view.time.to, data.end))}`;
}
