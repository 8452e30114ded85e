# S1 of the 3DWFN paper: a sequence with one intensive step, which is split over the fleet.
# The paper gives the shape; the times and sizes are made up.
params: {subtasks: 8}
inputs: {request: 10MB}
resources:
  user: [ann, bob]
places:
  S1.1: {tokens: 1, files: [request]}
  S1.2: 0
  S1.3: 0
  S1.4: 0
end: S1.4
transitions:
  t1: {in: S1.1, uses: user, light: true, runtime: 5s, out: {S1.2: {size: 100MB}}}
  t2: {in: S1.2, runtime: 8min, split: subtasks, out: {S1.3: {size: 80MB}}}
  t3: {in: S1.3, uses: user, light: true, runtime: 5s, out: {S1.4: {size: 1MB}}}
