# The model of the list-scheduling literature: one-core processors, fully connected, with no contention.
# A file leaves when its producer ends, and holds no core on its way.
# `platform: {classic: N}` gives N such processors.
sharing: none
staging: push
every_type: {cores: 1, nic: 1GB/s}
vm_types: {p0: {}, p1: {}, p2: {}, p3: {}}
