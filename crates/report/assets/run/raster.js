// Bars as pixels. Each pixel gets the mix of whatever covers it, so bars thinner than a pixel merge, and a frame costs
// one step for each visible bar and one for each pixel.

/** The least opacity of a pixel that anything touches. */
const FAINTEST = 0.45;
/** How much more a failure or a match counts in a mix, and its least width in pixels. */
const EMPHASIS = 40;
const EMPHASIS_WIDTH = 2;
const DIMMED = 0.16;

for (const paint of [...paints, ...causes]) {
  [paint.red, paint.green, paint.blue] = [1, 3, 5].map((at) => parseInt(paint.colour.slice(at, at + 2), 16));
}

/** Adds `amount` to a row of differences from `x` on, splitting it between two pixels where `x` is not whole. */
function addFrom(changes, x, amount) {
  const pixel = x | 0;
  changes[pixel] += amount * (1 - (x - pixel));
  changes[pixel + 1] += amount * (x - pixel);
}

class Raster {
  canvas = element("canvas");

  begin(cssHeight) {
    const [width, height] = [view.width, cssHeight].map((length) => Math.ceil(length * devicePixelRatio));
    if (this.width !== width || this.height !== height) {
      Object.assign(this.canvas, { width, height });
      Object.assign(this, { width, height, image: new ImageData(width, height) });
      this.pixels = new Uint32Array(this.image.data.buffer);
      this.channels = range(5).map(() => new Float64Array(width + 2));
    }
    this.pixels.fill(0);
    this.scale = width / view.time.size;
  }

  x(time) {
    return (time - view.time.from) * this.scale;
  }

  /** Mixes a paint into the current row, between two pixel positions. */
  add(left, right, paint, weight = 1, opacity = 1) {
    if (right <= 0 || left >= this.width || right <= left) return;
    this.edge(Math.max(left, 0), paint, weight, opacity);
    this.edge(Math.min(right, this.width), paint, -weight, opacity);
  }

  edge(x, paint, weight, opacity) {
    const { channels } = this;
    addFrom(channels[0], x, paint.red * weight);
    addFrom(channels[1], x, paint.green * weight);
    addFrom(channels[2], x, paint.blue * weight);
    addFrom(channels[3], x, weight);
    addFrom(channels[4], x, opacity * weight);
  }

  /** Puts the current row, which holds `depth` lanes, on the pixel rows from `top` to `bottom`, and clears it. */
  flush(top, bottom, depth) {
    const { pixels, width, channels } = this;
    const [reds, greens, blues, covers, opacities] = channels;
    [top, bottom] = [Math.max(top, 0), Math.min(bottom, this.height)];
    let red = 0, green = 0, blue = 0, cover = 0, opacity = 0;
    for (let x = 0, at = top * width; x < width && top < bottom; x++, at++) {
      red += reds[x], green += greens[x], blue += blues[x], cover += covers[x], opacity += opacities[x];
      if (cover < 1e-6) continue;
      const share = 1 / cover;
      const alpha = Math.min(1, FAINTEST + ((1 - FAINTEST) * cover) / depth) * opacity * share;
      pixels[at] = ((alpha * 255 + 0.5) << 24) | ((blue * share) << 16) | ((green * share) << 8) | (red * share);
    }
    for (let y = top + 1; y < bottom; y++) pixels.copyWithin(y * width, top * width, (top + 1) * width);
    for (const channel of channels) channel.fill(0);
  }

  show(pen, top) {
    this.canvas.getContext("2d").putImageData(this.image, 0, 0);
    pen.imageSmoothingEnabled = false;
    pen.drawImage(this.canvas, view.left, top, this.width / devicePixelRatio, this.height / devicePixelRatio);
  }
}

const [barRaster, stripRaster] = [new Raster(), new Raster()];

function addBar(attempt) {
  const raster = barRaster;
  const left = raster.x(attempts.start[attempt]);
  const right = raster.x(attempts.end[attempt]);
  const cover = attempts.cover(attempt);
  const standsOut = view.isMatch ? view.isMatch[attempt] === 1 : cover === FAILED;
  const weight = standsOut ? EMPHASIS : 1;
  const opacity = view.isMatch && !standsOut ? DIMMED : 1;
  if (right === left || (standsOut && right - left < EMPHASIS_WIDTH)) {
    const from = Math.min(left, raster.width - EMPHASIS_WIDTH);
    return raster.add(from, from + (standsOut ? EMPHASIS_WIDTH : 1), cover ?? paintNamed("compute"), weight, opacity);
  }
  // A bar that is wide enough starts on a whole pixel, and gives up its last to part it from the next.
  const isWide = right - left > 6;
  const first = isWide ? Math.round(left) : left;
  const last = isWide ? Math.round(right) - 1 : right;
  attempts.eachStretch(attempt, (from, to, paint) => {
    const start = from === attempts.start[attempt] ? first : Math.max(raster.x(from), first);
    raster.add(start, Math.min(raster.x(to), last), paint, weight, opacity);
  });
}

function drawBars(pen) {
  barRaster.begin(view.height);
  const [first, last] = view.visibleLanes();
  const laneHeight = barRaster.height / view.rows.size;
  const gap = laneHeight >= 14 ? 2 : laneHeight >= 4 ? 1 : 0;
  const edge = (lane) => Math.round((lane - view.rows.from) * laneHeight);
  for (let lane = first, depth = 1; lane < last; lane++, depth++) {
    const lease = leaseAt(lane);
    barRaster.add(barRaster.x(lease.start), barRaster.x(lease.up), BOOT, 1, view.isMatch ? DIMMED : 1);
    eachOnLane(lane, view.time.from, view.time.to, addBar);
    // Lanes thinner than a pixel pile up until they fill one. The last may have to take the row before.
    const bottom = edge(lane + 1);
    if (bottom === edge(lane) && lane + 1 < last) continue;
    barRaster.flush(Math.min(edge(lane), bottom - 1) + (gap >> 1), bottom - ((gap + 1) >> 1), depth);
    depth = 0;
  }
  barRaster.show(pen, view.top);
}

function drawCauses(pen) {
  stripRaster.begin(STRIP_HEIGHT);
  critical.stretches.forEach(([end, cause], place) => {
    stripRaster.add(stripRaster.x(critical.stretches[place - 1]?.[0] ?? 0), stripRaster.x(end), causes[cause]);
  });
  stripRaster.flush(0, stripRaster.height, 1);
  stripRaster.show(pen, AXIS_HEIGHT + 2);
}
