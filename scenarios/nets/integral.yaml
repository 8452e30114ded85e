# The example of the 3DWFN paper, in its four steps: draw random numbers, compute x and y in parallel, and combine.
# Points fall in the box from (0, 0) to (π, 1), and the share under the curve gives the area.
#
# A simulation runs no command. It takes each `result` as written, so it gives times but no estimate.
params: {points: 1000000, batches: 8}
places: {start: 1, drawn: 0, for_x: 0, for_y: 0, xs: 0, ys: 0, hits: 0, end: 0}
transitions:
  draw:
    in: start
    command: [squall, integral-step, draw]
    light: true
    runtime: 5ms
    result: "lists.range(batches).map(id, {'id': id, 'points': (points + id) / batches})"
    out: {drawn: {each: result}}
  x:
    in: {for_x: batch}
    command: [squall, integral-step, x]
    runtime: double(batch.points) * 4e-8
    result: "''"
    out: {xs: {value: {id: batch.id, values: result}, size: 4 * batch.points}}
  y:
    in: {for_y: batch}
    command: [squall, integral-step, y]
    runtime: double(batch.points) * 2e-8
    result: "''"
    out: {ys: {value: {id: batch.id, values: result}, size: 4 * batch.points}}
  # Written after x and y, so that both start on one batch before either gets the next.
  fork:
    in: {drawn: batch}
    out: {for_x: batch, for_y: batch}
  combine:
    in: {xs: x, ys: y}
    guard: x.id == y.id
    command: [squall, integral-step, combine]
    runtime: 5ms
    result: "null"
    out: {hits: result}
  estimate:
    in: {hits: {count: batches, as: counts}}
    out:
      end: "null in counts ? null : 3.141592653589793 * double(sum(counts)) / double(points)"
