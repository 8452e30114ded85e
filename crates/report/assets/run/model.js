// The run, unpacked from its columns. Times are in ticks, and an attempt is its place in the order of starts.

const PHASES = 5;
const paints = data.paints.map(([name, colour]) => ({ name, colour }));
const causes = data.causes.map(([name, colour]) => ({ name, colour }));
const paintNamed = (name) => paints.find((paint) => paint.name === name);
const [FAILED, BOOT] = ["failed", "boot"].map(paintNamed);

const seconds = (ticks) => ticks / data.ticks_per_second;
const decode = (column, row) => column.values[column.codes[row]];
const spaced = (word) => word.replaceAll("_", " ");

format.time = (ticks) => {
  const value = seconds(ticks);
  return value > 0 && value < 0.1 ? `${format.number(value * 1000)} ms` : `${format.number(value)} s`;
};
format.instant = (ticks) => `${Number(seconds(ticks).toFixed(clamp(Math.log10(data.ticks_per_second) - 4, 0, 20)))} s`;

const taskNames = [];
data.tasks.rest.forEach((rest, task) => taskNames.push((taskNames[task - 1] ?? "").slice(0, data.tasks.shared[task]) + rest));

const attempts = {
  count: data.attempts.task.length,
  start: new Float64Array(data.attempts.task.length),
  end: new Float64Array(data.attempts.task.length),
  /** Where each one's entry in `data.attempts.blocks` starts. */
  blocksAt: new Uint32Array(data.attempts.task.length),
  /** The paint of a whole bar, for those that do not show their phases. */
  cover: (attempt) => paints[attempts.kind(attempt).cover],
  kind: (attempt) => decode(data.attempts.kind, attempt),
  name: (attempt) => taskNames[data.attempts.task[attempt]],
  category: (attempt) => data.tasks.categories[data.tasks.category[data.attempts.task[attempt]]],
  instance: (attempt) => data.instances[data.tasks.instance[data.attempts.task[attempt]]],
  phase: (attempt, phase) => data.attempts.phases[attempt * PHASES + phase],
  length: (attempt) => attempts.end[attempt] - attempts.start[attempt],
  lane: (attempt) => data.attempts.blocks[attempts.blocksAt[attempt] + 1],
  lease: (attempt) => leaseAt(attempts.lane(attempt)),
  outcome: (attempt) => spaced(attempts.kind(attempt).outcome) + (attempts.kind(attempt).corrupt ? ", corrupt" : ""),
  /** Calls `visit(firstLane, height)` for each block of neighbouring cores. */
  eachBlock(attempt, visit) {
    const [blocks, at] = [data.attempts.blocks, this.blocksAt[attempt]];
    for (let block = 0; block < blocks[at]; block++) visit(blocks[at + 1 + 2 * block], blocks[at + 2 + 2 * block]);
  },
  cores(attempt) {
    let cores = 0;
    this.eachBlock(attempt, (_, height) => (cores += height));
    return cores;
  },
  /** Calls `visit(from, to, paint)` for each stretch of a bar. */
  eachStretch(attempt, visit) {
    const cover = this.kind(attempt).cover;
    let from = this.start[attempt];
    if (cover !== null) return visit(from, this.end[attempt], paints[cover]);
    for (let phase = 0; phase < PHASES; phase++) {
      const length = this.phase(attempt, phase);
      if (length > 0) visit(from, (from += length), paints[phase]);
    }
  },
};
for (let attempt = 0, start = 0, blocksAt = 0; attempt < attempts.count; attempt++) {
  attempts.start[attempt] = attempts.end[attempt] = start += data.attempts.delay[attempt];
  for (let phase = 0; phase < PHASES; phase++) attempts.end[attempt] += attempts.phase(attempt, phase);
  attempts.blocksAt[attempt] = blocksAt;
  blocksAt += 1 + 2 * data.attempts.blocks[blocksAt];
}

let laneCount = 0;
const leases = data.leases;
for (const lease of leases) {
  [lease.start, lease.up, lease.end] = lease.times;
  lease.top = laneCount;
  lease.busy = 0;
  lease.isLost = lease.ending === "crashed" || lease.ending === "preempted";
  laneCount += lease.lanes;
}
const leaseIndexAt = (lane) => bisect(0, leases.length, (index) => leases[index].top + leases[index].lanes <= lane);
const leaseAt = (lane) => leases[leaseIndexAt(lane)];

/** For each lane, its attempts in order, and the latest end so far, by which they can be bisected. */
const lanes = range(laneCount).map(() => ({ attempts: [], reach: [] }));
for (let attempt = 0; attempt < attempts.count; attempt++) {
  attempts.lease(attempt).busy += attempts.length(attempt) * attempts.cores(attempt);
  attempts.eachBlock(attempt, (first, height) => {
    for (let lane = first; lane < first + height; lane++) {
      lanes[lane].attempts.push(attempt);
      lanes[lane].reach.push(Math.max(lanes[lane].reach.at(-1) ?? 0, attempts.end[attempt]));
    }
  });
}

/** Calls `visit(attempt)` for the attempts on a lane between two times. */
function eachOnLane(lane, from, to, visit) {
  const { attempts: own, reach } = lanes[lane];
  let place = bisect(0, own.length, (index) => reach[index] < from);
  for (; place < own.length && attempts.start[own[place]] <= to; place++) visit(own[place]);
}

const critical = { steps: data.critical.steps, stretches: data.critical.stretches };
critical.stepOf = new Map(critical.steps.map((attempt, step) => [attempt, step]));
critical.waitedFor = (step) => decode(data.critical.waited_for, step);
