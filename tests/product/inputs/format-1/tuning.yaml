parameters:
  size: {min: 1, max: 3}
  mode: [a, b]
constraints:
  - size < 3
run: echo {size} {mode}
objective: time
