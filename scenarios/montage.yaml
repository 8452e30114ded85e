# yaml-language-server: $schema=../scenario.schema.json
# A 1,000-task Montage mosaic on four 16-core m5d VMs.
workflow: {generate: montage, tasks: 1000}
platform: aws-m5d
fleet: {m5d.4xlarge: 4}
scheduler: heft
seed: 1
