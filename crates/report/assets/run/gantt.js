// The Gantt chart: everything that is drawn under and over the bars.

const BAR_TEXT = "#10151f";
/** The room that a line of text needs, and a generous width of one of its characters. */
const LINE = 15;
const CHARACTER = 6.6;

function drawGantt(canvas) {
  const pen = penFor(canvas, view.top + view.height + 1);
  const visible = leases.slice(leaseIndexAt(view.rows.from), leaseIndexAt(view.rows.to) + 1);
  const ticks = view.ticks();
  drawAxis(pen, ticks);
  write(pen, "Critical path", 0, AXIS_HEIGHT + 2 + STRIP_HEIGHT / 2);
  drawCauses(pen);
  within(pen, view.left, view.top, () => {
    drawLeases(pen, visible);
    for (const { x } of ticks) fill(pen, theme.line, x, view.top, 1, view.height);
    drawBars(pen);
    if (view.showsCritical && !view.matches) drawCriticalPath(pen);
    outline(pen, view.hovered, theme.ink, 1);
    outline(pen, view.selected, theme.paper, 5);
    outline(pen, view.selected, theme.accent, 2.5);
    drawTaskNames(pen);
  });
  within(pen, 0, view.top, () => drawLeaseNames(pen, visible));
  within(pen, view.left - 5, view.top - 8, () => drawMarks(pen, visible));
  drawScrollMarks(pen);
  if (attempts.count === 0) write(pen, "No attempt started", view.left + 12, view.top + view.height / 2, { size: 13 });
}

/** Draws only to the right of `left` and below `top`. */
function within(pen, left, top, paint) {
  pen.save();
  pen.beginPath();
  pen.rect(left, top, view.left + view.width + 2 - left, view.top + view.height - top);
  pen.clip();
  paint();
  pen.restore();
}

function drawAxis(pen, ticks) {
  for (const { x, label } of ticks) {
    const isAtEdge = x + (label.length * CHARACTER) / 2 > view.left + view.width;
    write(pen, label, x, 10, { align: isAtEdge ? "right" : "center" });
    fill(pen, theme.line, x, AXIS_HEIGHT - 5, 1, 5);
  }
}

function drawCauses(pen) {
  stripRaster.begin(STRIP_HEIGHT);
  critical.stretches.forEach(([end, cause], place) => {
    stripRaster.add(stripRaster.x(critical.stretches[place - 1]?.[0] ?? 0), stripRaster.x(end), causes[cause]);
  });
  stripRaster.flush(0, stripRaster.height, 1);
  stripRaster.show(pen, AXIS_HEIGHT + 2);
  critical.stretches.forEach(([end, cause], place) => {
    const left = Math.max(view.x(critical.stretches[place - 1]?.[0] ?? 0), view.left);
    if (view.nearX(end) - left < 72) return;
    write(pen, causes[cause].name, left + 5, AXIS_HEIGHT + 2.5 + STRIP_HEIGHT / 2, { colour: BAR_TEXT, size: 10 });
  });
}

function drawLeases(pen, visible) {
  pen.fillStyle = theme.leased;
  for (const { start, end, top, lanes: height } of visible) {
    const [left, y] = [view.nearX(start), Math.round(view.y(top))];
    const bottom = Math.round(view.y(top + height));
    if (bottom > y) pen.fillRect(left, y, view.nearX(end) - left, bottom - y);
  }
}

/** As many names of VMs and numbers of cores as there is room for. */
function drawLeaseNames(pen, visible) {
  let free = -Infinity;
  for (const lease of visible) {
    const [edge, bottom] = [view.y(lease.top), view.y(lease.top + lease.lanes)];
    const top = clamp(view.top, edge, Math.max(edge, bottom - LINE - 2));
    if (top < free) continue;
    free = top + (bottom - edge > LINE / 2 ? LINE : 2 * LINE);
    fill(pen, theme.line, 0, Math.round(edge), bottom - edge >= LINE ? view.left + view.width : view.left, 1);
    write(pen, `VM ${lease.vm}`, 0, top + 10, { colour: lease.isLost ? theme.bad : theme.ink, size: 12, weight: 600 });
    if (bottom - top >= 2 * LINE) write(pen, shortened(lease.kind, Math.floor((view.left - 20) / CHARACTER)), 0, top + 24);
  }
  const [first, last] = view.visibleLanes();
  for (let lane = first; lane < last && view.laneHeight() >= 11; lane++) {
    write(pen, lane - leaseAt(lane).top, view.left - 6, view.y(lane + 0.5), { size: 10, align: "right" });
  }
}

/** A name without its middle, since names mostly differ at their ends. */
function abridged(name, most) {
  const tail = Math.floor(most / 2.5);
  return name.length > most ? shortened(name, most - tail) + name.slice(-tail).toWellFormed() : name;
}

function drawTaskNames(pen) {
  if (view.laneHeight() < 13) return;
  Object.assign(pen, { fillStyle: BAR_TEXT, font: theme.font(11), textAlign: "left" });
  const [first, last] = view.visibleLanes();
  for (let lane = first; lane < last; lane++) {
    eachOnLane(lane, view.time.from, view.time.to, (attempt) => {
      const left = Math.max(view.x(attempts.start[attempt]), view.left) + 5;
      const room = Math.floor((view.nearX(attempts.end[attempt]) - left - 3) / CHARACTER);
      if (room < 6 || view.isMatch?.[attempt] === 0 || (lane > first && attempts.lane(attempt) !== lane)) return;
      pen.fillText(abridged(attempts.name(attempt), room), left, view.y(lane + 0.5), room * CHARACTER);
    });
  }
}

function traceBar(pen, attempt) {
  const [left, right] = [view.nearX(attempts.start[attempt]), view.nearX(attempts.end[attempt])];
  attempts.eachBlock(attempt, (lane, height) => pen.rect(left, view.y(lane), Math.max(right - left, 1), height * view.laneHeight()));
}

function outline(pen, attempt, strokeStyle, lineWidth) {
  if (attempt === null) return;
  Object.assign(pen, { strokeStyle, lineWidth, lineJoin: "round" }).beginPath();
  traceBar(pen, attempt);
  pen.stroke();
}

/** Outlines the steps and joins each to the next. Of those within a few pixels, only one is drawn. */
function drawCriticalPath(pen) {
  const { steps } = critical;
  const firstEndingAfter = (time, low) => bisect(low, steps.length, (step) => attempts.end[steps[step]] < time);
  const first = Math.max(firstEndingAfter(view.time.from, 0) - 1, 0);
  const isCrowded = firstEndingAfter(view.time.to, first) - first > view.width / 12;
  Object.assign(pen, { strokeStyle: theme.ink, lineWidth: isCrowded ? 1 : 1.6, globalAlpha: isCrowded ? 0.8 : 1 });
  for (let step = first, before = null; step < steps.length; ) {
    const attempt = steps[step];
    const [left, right] = [view.nearX(attempts.start[attempt]), view.nearX(attempts.end[attempt])];
    const y = view.y(attempts.lane(attempt) + 0.5);
    pen.beginPath();
    if (before) [before, [before[0], y], [left, y]].forEach((corner) => pen.lineTo(...corner));
    if (right - left >= 3 || !isCrowded) traceBar(pen, attempt);
    pen.stroke();
    if (attempts.end[attempt] > view.time.to) break;
    before = [right, y];
    step = isCrowded ? firstEndingAfter(view.timeAt(right + 4), step + 1) : step + 1;
  }
  pen.globalAlpha = 1;
}

/** The losses of VMs, and the deadline. */
function drawMarks(pen, visible) {
  for (const lease of visible.filter((it) => it.isLost)) {
    const [x, top] = [view.x(lease.end), Math.max(view.y(lease.top), view.top)];
    fill(pen, FAILED.colour, x - 1, top, 2, view.y(lease.top + lease.lanes) - top);
    pen.beginPath();
    [[x - 5, top - 7], [x + 5, top - 7], [x, top + 1]].forEach((corner) => pen.lineTo(...corner));
    pen.fill();
  }
  if (data.deadline === null || data.deadline > data.end) return;
  for (let y = view.top; y < view.top + view.height; y += 8) fill(pen, theme.bad, view.x(data.deadline) - 1, y, 1.5, 5);
}

/** Thin bars that show which part of the whole is in view. */
function drawScrollMarks(pen) {
  const part = ({ from, size, whole }, length) => [Math.min((from / whole) * length, length - 6), Math.max((size / whole) * length, 6)];
  const [[x, width], [y, height]] = [part(view.time, view.width), part(view.rows, view.height)];
  if (width < view.width) fill(pen, theme.ink, view.left + x, view.top + view.height - 2, width, 3);
  if (height < view.height) fill(pen, theme.ink, view.left + view.width - 1, view.top + y, 3, height);
}
