# Algorithm-level tuning: perfwright tune build/examples/tune/solver.yaml
parameters:
  smoother: [jacobi, seidel, redblack]
  omega: {min: 0.6, max: 1.5, step: 0.1}
  pre: {min: 0, max: 3}
  post: {min: 0, max: 3}
  levels: {min: 4, max: 7}
constraints:
  - pre + post > 0
  - smoother != "jacobi" or omega <= 1
baseline: {smoother: jacobi, omega: 0.8, pre: 2, post: 2, levels: 7}
run: ./solver 128 {smoother} {omega} {pre} {post} {levels}
objective: {region: solve}
