# yaml-language-server: $schema=../scenario.schema.json
# The MOS-MWMC paper's case for large VMs: the same 192 cores, cut into VMs of each size. See docs/papers/mos-mwmc.md.
workflow: {generate: cybershake, tasks: 1000}
platform: {base: aws-m5d, copy: staged}
fleet: {cores: 192}
sweep:
  workflow.generate: [cybershake, epigenomics, montage]
  fleet.max_vm_cores: [2, 4, 8, 16, 32, 48, 64, 96]
  scheduler: [mos-mwmc, heft, max-min]
campaign:
  metrics: [makespan, bytes_between_vms]
  charts:
    - {name: vm-size, title: 192 cores in all, x: fleet.max_vm_cores, per: [workflow.generate], x_label: Cores per VM}
