# Release 0.1.0 read these ids as numbers.
workflow:
  tasks:
    - {id: 01, runtime: 10s}
    - {id: 1.10, runtime: 20s, after: [01]}
failures: {noise: {uniform: 0.2}}
trials: 2
sweep: {seed: [1, 2]}
