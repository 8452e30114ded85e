# `adaptive` against `fts` on the FTS paper's four workflows, under attacks and one crash. See docs/adaptive.md.
workflow: {generate: montage, tasks: 25, work: 1h..64h, input_size: 10GB..100GB}
platform: aws-m4
failures:
  attacks: {rate: 0.005/h}
  crashes: single
trials: 200
sweep:
  workflow.generate: [montage, ligo, sipht, cybershake]
  deadline: [1x, 1.1x, 1.25x, 1.5x, 2x, 2.5x, 3.5x, 5x]
  scheduler: [fts, adaptive]
  seed: {from: 101, to: 110}
campaign:
  metrics: [cost, makespan]
  group_by: [workflow.generate, deadline, scheduler]
  charts:
    - {name: adaptive-cost, x: deadline, y: cost, x_label: Deadline (x least makespan)}
