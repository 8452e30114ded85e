# yaml-language-server: $schema=../scenario.schema.json
# The FTS paper's figure 3: cost by deadline. See docs/papers/fts.md.
workflow: {generate: montage, tasks: 25, work: 1h..64h, input_size: 10GB..100GB}
platform: aws-m4
scheduler: fts
deadline: 2.5x
failures: {attacks: {rate: 0.005/h}}
sweep:
  application:
    cases:
      Montage: {workflow.generate: montage, workflow.tasks: 25}
      LIGO: {workflow.generate: ligo, workflow.tasks: 22}
      SIPHT: {workflow.generate: sipht, workflow.tasks: 30}
      CyberShake: {workflow.generate: cybershake, workflow.tasks: 20}
  deadline: {from: 1x, to: 5x, step: 0.5x}
  seed: {from: 1, to: 30}
  scheduler: [fts, fts-no-fault, fts-internal, fts-external]
campaign:
  group_by: [application, deadline, scheduler]
  metrics: [cost, makespan]
  charts:
    - {name: fts-figure-3, title: Figure 3, x: deadline, y: cost, per: [application],
       x_label: Deadline / least makespan}
