# The integral of sin x from 0 to π, which is 2, by hit-or-miss sampling:
#
#   squall execute scenarios/integral.yaml --log
workflow:
  file: nets/integral.yaml
  params: {points: 1000000, batches: 8}
seed: 1
# Only `squall simulate` uses the fleet.
fleet: {m5d.large: 2}
