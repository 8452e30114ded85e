# yaml-language-server: $schema=../scenario.schema.json
# What `refine` gains over HEFT on one draw of the LS grid: 396 instances. See docs/refine.md.
workflow: {generate: epigenomics, tasks: 50, lanes: 1, spread: 0.5, ccr: 1}
platform: {classic: 2}
sweep:
  workflow.tasks: [50, {from: 100, to: 1000, step: 100}]
  workflow.ccr: [0.1, 0.5, 1, 2, 5, 10]
  platform.classic: {from: 2, to: 64, factor: 2}
  seed: [1]
  scheduler: [heft, ls-c-d, refine]
campaign:
  group_by: [scheduler]
  metrics: [makespan, gain, bound_ratio]
  charts:
    - {name: refine-ls, title: Gain over HEFT, x: workflow.ccr, y: gain, x_label: CCR, log: [x],
       only: {scheduler: [ls-c-d, refine]}}
