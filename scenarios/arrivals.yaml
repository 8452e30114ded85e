# Parallelism between processes: two streams of nets and a DAG share the fleet, and the nets share their users.
workflow:
  - {file: nets/s1.yaml, arrivals: {rate: 20/h, count: 20}}
  - {file: nets/s2.yaml, arrivals: {rate: 40/h, count: 40}}
  - {generate: montage, tasks: 100, arrivals: [10min, 30min]}
fleet: {m5d.large: 4}
scheduler: greedy
# For `squall campaign`.
trials: 100
sweep: {fleet.m5d.large: [3, 4, 6, 8]}
