# How often FTS loses a Montage to attacks, which is too seldom for plain trials. See docs/rare-failures.md.
workflow: {generate: montage, tasks: 25, work: 1h..64h, input_size: 10GB..100GB}
platform: aws-m4
scheduler: fts
deadline: 2.5x
failures: {attacks: {rate: 0.005/h}, retries: 0}
seed: 101
trials: 2000
sweep:
  failures.retries: [0, 1, 2, 3]
campaign:
  rare_failures: true
  charts:
    - {name: rare-failures, x: failures.retries, y: failure_rate, log: [y], x_label: Retries allowed}
