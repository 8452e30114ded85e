# yaml-language-server: $schema=../scenario.schema.json
# The MOS-MWMC paper's figures 2 to 7: makespan and cost by cores, and the fronts. See docs/papers/mos-mwmc.md.
workflow: {generate: cybershake, tasks: 1000}
platform: {base: aws-m5d, copy: staged}
fleet: {cores: 2}
sweep:
  workflow.generate: [cybershake, epigenomics, montage]
  fleet.cores: {from: 2, to: peak, step: 2}
  scheduler: [mos-mwmc, heft, max-min]
campaign:
  group_by: [workflow.generate, scheduler]
  metrics: [makespan, cost, utilisation, bytes_between_vms]
  charts:
    - {name: makespan, title: Makespan by cores, x: fleet.cores, per: [workflow.generate], log: [y], x_label: Cores}
    - {name: cost, title: Cost by cores, x: fleet.cores, y: cost, per: [workflow.generate], x_label: Cores}
    - {name: front, title: Pareto fronts, kind: front, log: [x]}
