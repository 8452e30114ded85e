# yaml-language-server: $schema=../scenario.schema.json
# A 1,000-task CyberShake whose run takes twice as long as HEFT's plan. docs/debugging.md finds out why.
workflow: {generate: cybershake, tasks: 1000}
platform: aws-m5d
fleet: {m5d.2xlarge: 16}
scheduler: heft
