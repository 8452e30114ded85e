# yaml-language-server: $schema=../scenario.schema.json
# The LS paper's grid: 3,960 instances under 12 list schedulers. It gives that paper's figures 3 to 10 and table 2.
# See docs/papers/ls.md.
workflow: {generate: epigenomics, tasks: 50, lanes: 1, spread: 0.5, ccr: 1}
platform: {classic: 2}
sweep:
  workflow.tasks: [50, {from: 100, to: 1000, step: 100}]
  workflow.ccr: [0.1, 0.5, 1, 2, 5, 10]
  platform.classic: {from: 2, to: 64, factor: 2}
  seed: {from: 1, to: 10}
  scheduler: [ls-wc-d, ls-wc-wd, ls-c-d, ls-c-wd, lstd, ext-heft, peft, hcpt, heft, cpop, min-min, max-min]
campaign:
  group_by: [scheduler]
  metrics: [makespan, slr, efficiency]
  charts:
    - {name: ls-figure-3, title: Figure 3, x: workflow.tasks, y: makespan, x_label: Tasks,
       intervals: false, only: &variants {scheduler: [ls-wc-d, ls-wc-wd, ls-c-d, ls-c-wd]}}
    - {name: ls-figure-4, title: Figure 4, x: platform.classic, y: makespan, x_label: Processors, log: [x, y],
       intervals: false, only: *variants}
    - {name: ls-figure-5, title: Figure 5, x: platform.classic, y: efficiency, x_label: Processors,
       intervals: false, only: *variants}
    - {name: ls-figure-6, title: Figure 6, x: workflow.ccr, y: slr, x_label: CCR,
       intervals: false, only: *variants}
    - {name: ls-figure-7, title: Figure 7, x: workflow.tasks, y: makespan, x_label: Tasks,
       intervals: false, only: &rivals {scheduler: [ls-wc-d, lstd, ext-heft, peft, hcpt, heft]}}
    - {name: ls-figure-8, title: Figure 8, x: platform.classic, y: makespan, x_label: Processors, log: [x, y],
       intervals: false, only: *rivals}
    - {name: ls-figure-9, title: Figure 9, x: platform.classic, y: efficiency, x_label: Processors,
       intervals: false, only: *rivals}
    - {name: ls-figure-10, title: Figure 10, x: workflow.ccr, y: slr, x_label: CCR,
       intervals: false, only: *rivals}
