# Parallelism between tasks: net S2 of the 3DWFN paper. Try `--log`, and `--set workflow.arrivals.count=3`.
workflow: nets/s2.yaml
fleet: {m5d.large: 4}
