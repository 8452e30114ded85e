# yaml-language-server: $schema=../scenario.schema.json
# The FTS paper's figure 5: cost by the accepted chance that a task fails. See docs/papers/fts.md.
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
  scheduler.*.epsilon: [1e-5, 1e-4, 1e-3, 1e-2, 1e-1]
  seed: {from: 1, to: 30}
  scheduler: [fts, fts-no-fault, fts-internal, fts-external]
campaign:
  group_by: [application, scheduler.*.epsilon, scheduler]
  metrics: [cost, makespan]
  charts:
    - {name: fts-figure-5, title: Figure 5, x: scheduler.*.epsilon, y: cost, per: [application],
       x_label: Accepted chance that a task fails (ε)}
