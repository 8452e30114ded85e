# yaml-language-server: $schema=../scenario.schema.json
# A host crashes during a small Montage run. A new VM takes over its queue, and the lost files are made again.
workflow: {generate: montage, tasks: 150}
platform:
  vm_types:
    worker: {cores: 4, price: 0.226/h, boot: 15s, nic: 100Mbps, ebs: 100Mbps, nvme: {read: 60MB/s, write: 15MB/s}}
fleet: {worker: 4}
scheduler: heft
failures:
  crashes: [{host: 1, at: 71s}]
seed: 1
