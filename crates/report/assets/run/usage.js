// The use of cores and links over the time in view. Each column of pixels shows the mean over its time.

const CORES_TOP = 16;
const CORES_HEIGHT = 76;
const LINK_HEIGHT = 26;
const LINK_GAP = 6;
const LINKS_TOP = CORES_TOP + CORES_HEIGHT + 32;
/** A link counts as full from this share of its capacity. */
const FULL = 0.98;
const stacked = ["compute", "verify", "read", "write", "overhead", "made again", "failed", "cancelled", "unfinished", "boot"].map(paintNamed);

/** Sums amounts over stretches of time into columns. */
class Columns {
  constructor() {
    this.count = Math.ceil(view.width);
    this.scale = this.count / view.time.size;
    this.values = new Float64Array(this.count + 2);
  }

  add(from, to, amount) {
    addFrom(this.values, clamp((from - view.time.from) * this.scale, 0, this.count), amount);
    addFrom(this.values, clamp((to - view.time.from) * this.scale, 0, this.count), -amount);
  }

  means() {
    let sum = 0;
    return this.values.subarray(0, this.count).map((change) => ((sum += change) < 1e-6 ? 0 : sum));
  }
}

function measureCores() {
  const [leased, busy] = [new Columns(), new Map(stacked.map((paint) => [paint, new Columns()]))];
  for (const lease of leases) {
    leased.add(lease.start, lease.end, lease.cores);
    busy.get(BOOT).add(lease.start, lease.up, lease.cores);
  }
  let cores = 0;
  const add = (from, to, paint) => busy.get(paint).add(from, to, cores);
  for (let attempt = 0; attempt < attempts.count && attempts.start[attempt] <= view.time.to; attempt++) {
    if (attempts.end[attempt] < view.time.from) continue;
    cores = attempts.cores(attempt);
    attempts.eachStretch(attempt, add);
  }
  return { leased: leased.means(), busy: stacked.map((paint) => busy.get(paint).means()) };
}

function measureLink(kind) {
  const [{ bounds }, total, busiest] = [data.links, new Columns(), new Columns()];
  kind.total.forEach((rate, step) => {
    total.add(bounds[step], bounds[step + 1], rate / 1e9);
    busiest.add(bounds[step], bounds[step + 1], kind.busiest[step] / 1000);
  });
  return { name: kind.name, total: total.means().map((rate) => rate * 1e9), busiest: busiest.means() };
}

/** What was last drawn. */
let usage = {};

function drawUsage(canvas) {
  const key = [view.time.from, view.time.size, view.width, theme.ink, devicePixelRatio].join();
  if (usage.key === key) return;
  usage = { key, cores: measureCores(), links: data.links.kinds.map(measureLink) };
  const linksHeight = usage.links.length * (LINK_HEIGHT + LINK_GAP);
  const pen = penFor(canvas, linksHeight ? LINKS_TOP + linksHeight : CORES_TOP + CORES_HEIGHT + 1);
  drawCores(pen, usage.cores);
  if (linksHeight === 0) return;
  const sampled = data.links.sampled ? `, sampled at ${format.count(data.links.bounds.length - 1)} moments` : "";
  write(pen, "Links", 0, LINKS_TOP - 12, { colour: theme.ink, size: 12, weight: 600 });
  write(pen, `The busiest link of each kind, against its capacity${sampled}. Orange is full.`, view.left, LINKS_TOP - 12);
  usage.links.forEach((link, place) => drawLink(pen, link, LINKS_TOP + place * (LINK_HEIGHT + LINK_GAP)));
}

function drawCores(pen, { leased, busy }) {
  const most = Math.max(1, Math.ceil(Math.max(...leased) - 1e-6));
  const [floor, scale] = [CORES_TOP + CORES_HEIGHT, CORES_HEIGHT / most];
  write(pen, "Cores", 0, CORES_TOP + 7, { colour: theme.ink, size: 12, weight: 600 });
  write(pen, "busy and leased", 0, CORES_TOP + 22);
  write(pen, format.count(most), view.left - 6, CORES_TOP + 5, { size: 10, align: "right" });
  write(pen, "0", view.left - 6, floor - 4, { size: 10, align: "right" });
  drawColumns(pen, theme.leased, leased, () => floor, scale);
  const heights = new Float64Array(leased.length);
  busy.forEach((means, layer) => {
    drawColumns(pen, stacked[layer].colour, means, (x) => floor - heights[x] * scale, scale);
    means.forEach((mean, x) => (heights[x] += mean));
  });
  fill(pen, theme.line, view.left, floor, view.width, 1);
}

function drawLink(pen, { name, busiest }, top) {
  write(pen, name, 0, top + LINK_HEIGHT / 2);
  fill(pen, theme.leased, view.left, top, view.width, LINK_HEIGHT);
  const floor = () => top + LINK_HEIGHT;
  drawColumns(pen, paintNamed("read").colour, busiest.map((share) => (share < FULL ? share : 0)), floor, LINK_HEIGHT);
  drawColumns(pen, paintNamed("made again").colour, busiest.map((share) => (share < FULL ? 0 : 1)), floor, LINK_HEIGHT);
}

function drawColumns(pen, colour, values, floorAt, scale) {
  pen.fillStyle = colour;
  for (let x = 0; x < values.length; x++) {
    if (values[x] * scale > 0.05) pen.fillRect(view.left + x, floorAt(x), 1, -values[x] * scale);
  }
}
