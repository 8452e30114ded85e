# yaml-language-server: $schema=../scenario.schema.json
# How often the four FTS variants really finish, right and on time. The paper injects no fault. See docs/papers/fts.md.
workflow: {generate: montage, tasks: 25, work: 1h..64h, input_size: 10GB..100GB}
platform: aws-m4
scheduler: fts
deadline: 2.5x
failures: {attacks: {rate: 0.005/h}, crashes: single, retries: 0}
trials: 10000
sweep:
  faults:
    cases:
      attacks: {failures.crashes: none}
      both: {}
      loose ε: {scheduler.*.epsilon: 1e-1}
      retries: {failures.retries: 3}
      retries at 1x: {failures.retries: 3, deadline: 1x}
  scheduler: [fts, fts-no-fault, fts-internal, fts-external]
campaign:
  metrics: [cost, cost_per_success, makespan]
  charts:
    - {name: fts-success, x: faults, y: success_rate, x_label: Case}
    - {name: fts-cost-per-success, x: faults, y: cost_per_success, x_label: Case}
