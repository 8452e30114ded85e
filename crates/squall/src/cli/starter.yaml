# A Squall scenario. Run it once with `squall simulate`, or many times with `squall campaign`.
# Override any key with `--set key.path=value`. Quantities carry units, and paths are relative to this file.

# A generated workflow. For your own, write `workflow: my-workflow.json`, in any format that Squall reads.
workflow: {generate: montage, tasks: 200}

# A built-in platform (aws-m5d, aws-m4, classic) or a platform file. The other keys change it.
platform:
  base: aws-m5d
  # switch: 100Gbps
  # store: {read: 10GB/s, write: 5GB/s}
  # every_type: {boot: 40s}
  # vm_types:
  #   mine: {cores: 8, memory: 32GiB, price: 0.4/h, nic: 10Gbps}

# The VMs that are rented for the whole run. `{cores: 64}` picks the types for you.
fleet:
  m5d.2xlarge: 4
  # spot: true

# `squall schedulers` lists the choices.
scheduler: heft

# A time such as 2h, or a multiple of the least possible makespan.
# deadline: 4x

# failures:
#   crashes: {mtbf: 500h, repair: 10min}
#   preemptions: {rate: 0.1/h, notice: 2min}
#   attacks: {rate: 0.005/h}
#   noise: {log_normal: 0.1}
#   retries: 3

seed: 1

# For `squall campaign`: the runs at each point, and the keys to vary.
# trials: 1000
# sweep:
#   scheduler: [heft, greedy]
#   fleet.m5d.2xlarge: [1, 2, 4, 8]
