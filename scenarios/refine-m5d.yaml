# yaml-language-server: $schema=../scenario.schema.json
# What `refine` gains over MOS-MWMC on equal m5d fleets. See docs/refine.md.
workflow: {generate: cybershake, tasks: 1000}
platform: aws-m5d
fleet: {cores: 2}
sweep:
  workflow.generate: [cybershake, epigenomics, montage]
  fleet.cores: {from: 14, to: peak, step: 28}
  scheduler: [mos-mwmc, heft, refine]
campaign:
  group_by: [workflow.generate, scheduler]
  metrics: [makespan, gain, bound_ratio]
  charts:
    - {name: refine-m5d, title: Gain over MOS-MWMC, x: fleet.cores, y: gain, x_label: Cores,
       series: [workflow.generate], only: {scheduler: refine}}
