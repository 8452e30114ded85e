# S2 of the 3DWFN paper: a three-way split, whose join also needs the equipment on S2.10.
# The paper gives the shape; the times are made up.
resources:
  user: [ann, bob]
  S2.10: [press]
places: {S2.1: 1, S2.2: 0, S2.3: 0, S2.4: 0, S2.5: 0, S2.6: 0, S2.7: 0, S2.8: 0}
end: S2.8
transitions:
  t1: {in: S2.1, uses: user, light: true, runtime: 5s, out: [S2.2, S2.3, S2.4]}
  t2: {in: S2.2, runtime: 30s, out: S2.5}
  t3: {in: S2.3, runtime: 60s, out: S2.6}
  t4: {in: S2.4, runtime: 45s, out: S2.7}
  t5: {in: [S2.5, S2.6, S2.7], uses: S2.10, runtime: 20s, out: S2.8}
