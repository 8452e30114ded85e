# Parallelism within a task: net S1 of the 3DWFN paper. Try `--log`, and `--set workflow.params.subtasks=1`.
workflow: nets/s1.yaml
fleet: {m5d.large: 4}
