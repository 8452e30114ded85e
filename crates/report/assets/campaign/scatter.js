// Any column of the points against any other. Dots that share a pixel and a colour are drawn once.

const COLOURS = ["#3d8fd6", "#e0712a", "#1fae85", "#cc79a7", "#e6b000", "#7cc8f2", "#8b7ae0", "#8fbf4d", "#a8917a", "#e5484d", "#4fd1c5", "#9aa3b2"];
const PLOT = { left: 72, right: 16, top: 10, height: 380, bottom: 46 };

const points = toTable(pointSheet);
const settings = points.columns.filter((column) => column.words?.length > 1 && column.words.length <= COLOURS.length);
const scatter = { rows: points.rows, dots: [] };

/** How a column's rows become pixels between `start` and `end`, with its ticks. Rows that have no place get NaN. */
function scaleOf(column, wantsLog, start, end) {
  const isLog = wantsLog && column.format;
  const amount = column.format ? (row) => column.value(row) ?? NaN : (row) => column.codes[row];
  const warp = isLog ? Math.log10 : (value) => value;
  const places = scatter.rows.map((row) => warp(amount(row))).filter(Number.isFinite);
  const [least, most] = [Math.min, Math.max].map((pick) => places.reduce((a, b) => pick(a, b), places[0] ?? 0));
  const padding = !column.format ? 0.5 : most - least > Math.abs(most) * 1e-6 ? (most - least) * 0.04 : Math.abs(most) * 0.1 || 1;
  const [low, high] = [least - padding, most + padding];
  const pixel = (value) => start + ((warp(value) - low) / (high - low)) * (end - start);
  const count = Math.abs(end - start) / (end > start ? 100 : 45);
  let values = roundTicks(low, high, column.format ? count : Math.min(count, high - low)).values;
  if (isLog) values = logTicks(low, high, count);
  const label = (value) => (column.format ? String(Number(value.toPrecision(8))) : shortened(column.words[value], end > start ? 16 : 8));
  return { place: (row) => pixel(amount(row)), ticks: values.map((value) => [Math.round(pixel(value)), label(value)]) };
}

function logTicks(low, high, count) {
  if (high - low < 1) return roundTicks(10 ** low, 10 ** high, count).values;
  if (3 * (high - low) > count) return roundTicks(low, high, Math.min(count, high - low)).values.map((power) => 10 ** power);
  const decades = range(Math.ceil(high - low) + 1).map((step) => 10 ** (Math.floor(low) + step));
  return decades.flatMap((decade) => [decade, 2 * decade, 5 * decade]).filter((it) => it >= 10 ** low && it <= 10 ** high);
}

function drawAxes(pen, [across, up], [x, y], width) {
  const floor = PLOT.top + PLOT.height;
  for (const [at, label] of x.ticks) {
    fill(pen, theme.line, at, PLOT.top, 1, PLOT.height);
    write(pen, label, at, floor + 12, { align: "center" });
  }
  for (const [at, label] of y.ticks) {
    fill(pen, theme.line, PLOT.left, at, width, 1);
    write(pen, label, PLOT.left - 6, at, { align: "right" });
  }
  const style = { colour: theme.ink, size: 12, align: "center" };
  write(pen, across.label, PLOT.left + width / 2, floor + 34, style);
  pen.save();
  pen.rotate(-Math.PI / 2);
  write(pen, up.label, -PLOT.top - PLOT.height / 2, 8, style);
  pen.restore();
}

function drawScatter() {
  const canvas = byId("scatter");
  const pen = penFor(canvas, PLOT.top + PLOT.height + PLOT.bottom);
  const width = canvas.clientWidth - PLOT.left - PLOT.right;
  const [across, up] = ["x", "y"].map((id) => points.columns[byId(id).value]);
  const coloured = settings[byId("colour").value];
  const x = scaleOf(across, byId("log-x").checked, PLOT.left, PLOT.left + width);
  const y = scaleOf(up, byId("log-y").checked, PLOT.top + PLOT.height, PLOT.top);
  drawAxes(pen, [across, up], [x, y], width);
  const dots = new Map();
  for (const row of scatter.rows) {
    const dot = { row, x: Math.round(x.place(row)), y: Math.round(y.place(row)), colour: coloured?.codes[row] ?? 0 };
    if (Number.isFinite(dot.x + dot.y)) dots.set((dot.x * 1000 + dot.y) * COLOURS.length + dot.colour, dot);
  }
  scatter.dots = [...dots.values()];
  const radius = clamp(60 / Math.sqrt(dots.size), 1.5, 4.5);
  pen.globalAlpha = 0.8;
  for (const dot of scatter.dots) {
    pen.fillStyle = COLOURS[dot.colour];
    pen.beginPath();
    if (radius > 1.5) pen.arc(dot.x, dot.y, radius, 0, 2 * Math.PI), pen.fill();
    else pen.fillRect(dot.x - 1, dot.y - 1, 3, 3);
  }
  const entry = (word, code) => element("li", {}, swatch(COLOURS[code]), shortened(word, 60));
  byId("legend").replaceChildren(...(coloured?.words.map(entry) ?? []));
}

function pointCard({ offsetX, offsetY }) {
  const distance = (dot) => Math.hypot(dot.x - offsetX, dot.y - offsetY);
  const nearest = scatter.dots.reduce((best, dot) => (distance(dot) <= distance(best) ? dot : best), scatter.dots[0]);
  if (!nearest || distance(nearest) > 12) return null;
  return { title: `Point ${nearest.row}`, rows: points.columns.map((column) => [column.label, cellText(column, nearest.row)]) };
}

/** Fills a menu with columns, and chooses the first whose label starts with one of `wanted`. */
function offer(id, columns, wanted) {
  byId(id).append(...columns.map((column, place) => new Option(shortened(column.label, 60), place)));
  const places = wanted.map((start) => columns.findIndex((column) => column.label.startsWith(start)));
  byId(id).value = places.find((place) => place >= 0) ?? 0;
}

const redrawScatter = oncePerFrame(() => byId("explorer").hidden || drawScatter());
const onFilter = (rows) => {
  scatter.rows = rows;
  redrawScatter();
};
addTable(byId("points"), { ...points, onFilter });
const hasCost = points.columns.some((column) => column.label.startsWith("cost ("));
offer("x", points.columns, hasCost ? ["makespan ("] : []);
offer("y", points.columns, ["cost (", "makespan ("]);
offer("colour", [...settings, { label: "none" }], ["scheduler"]);
byId("explorer").hidden = points.rows.length < 2;
byId("explorer").onchange = redrawScatter;
byId("scatter").onpointermove = (event) => showTooltip(pointCard(event), event);
byId("scatter").onpointerleave = () => showTooltip(null);
theme.listeners.push(redrawScatter);
addEventListener("resize", redrawScatter);
redrawScatter();
