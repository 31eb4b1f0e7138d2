# Built-in kernels on m by n elements. An AIO is the work on one element.
format: 1
kernels:
  - kernel: copy
    description: y = x
    like: relu
    sizes: {m: ~, n: 1, batch: 1}
    aios: batch * m * n
    operations_per_aio: 1
    bytes_in: batch * m * n * element_bytes
    bytes_out: batch * m * n * element_bytes

  - kernel: fill
    description: y = a
    aliases: [memset]
    like: copy
    sizes: {m: ~, n: 1, batch: 1}
    aios: batch * m * n
    operations_per_aio: 1
    bytes_out: batch * m * n * element_bytes

  - kernel: scale
    description: y = a x
    aliases: [scal]
    like: copy
    sizes: {m: ~, n: 1, batch: 1}
    aios: batch * m * n
    operations_per_aio: 1
    bytes_in: batch * m * n * element_bytes
    bytes_out: batch * m * n * element_bytes

  - kernel: triad
    description: z = x + a y
    like: add
    sizes: {m: ~, n: 1, batch: 1}
    aios: batch * m * n
    operations_per_aio: 2
    bytes_in: 2 * batch * m * n * element_bytes
    bytes_out: batch * m * n * element_bytes

  - kernel: axpy
    description: y = a x + y
    like: triad
    sizes: {m: ~, n: 1, batch: 1}
    aios: batch * m * n
    operations_per_aio: 2
    bytes_in: 2 * batch * m * n * element_bytes
    bytes_out: batch * m * n * element_bytes
    working_set: 2 * batch * m * n * element_bytes

  - kernel: add
    description: z = x + y
    like: triad
    sizes: {m: ~, n: 1, batch: 1}
    aios: batch * m * n
    operations_per_aio: 1
    bytes_in: 2 * batch * m * n * element_bytes
    bytes_out: batch * m * n * element_bytes

  - kernel: mul
    description: z = x y
    like: triad
    sizes: {m: ~, n: 1, batch: 1}
    aios: batch * m * n
    operations_per_aio: 1
    bytes_in: 2 * batch * m * n * element_bytes
    bytes_out: batch * m * n * element_bytes

  - kernel: relu
    description: y = max(x, 0)
    like: copy
    sizes: {m: ~, n: 1, batch: 1}
    aios: batch * m * n
    operations_per_aio: 1
    bytes_in: batch * m * n * element_bytes
    bytes_out: batch * m * n * element_bytes

  - kernel: tanh
    description: y = tanh(x)
    like: gelu
    sizes: {m: ~, n: 1, batch: 1}
    aios: batch * m * n
    operations_per_aio: 20
    bytes_in: batch * m * n * element_bytes
    bytes_out: batch * m * n * element_bytes

  - kernel: gelu
    description: the Gaussian error linear unit
    like: tanh
    sizes: {m: ~, n: 1, batch: 1}
    aios: batch * m * n
    operations_per_aio: 24
    bytes_in: batch * m * n * element_bytes
    bytes_out: batch * m * n * element_bytes

  - kernel: dot
    description: the sum of x y
    like: sum
    sizes: {m: ~, n: 1, batch: 1}
    aios: batch * m * n
    operations_per_aio: 2
    bytes_in: 2 * batch * m * n * element_bytes
    bytes_out: batch * element_bytes

  - kernel: norm
    description: the Euclidean norm
    aliases: [nrm2]
    like: dot
    sizes: {m: ~, n: 1, batch: 1}
    aios: batch * m * n
    operations_per_aio: 2
    bytes_in: batch * m * n * element_bytes
    bytes_out: batch * element_bytes

  - kernel: sum
    description: the sum of x
    aliases: [reduce]
    like: dot
    sizes: {m: ~, n: 1, batch: 1}
    aios: batch * m * n
    operations_per_aio: 1
    bytes_in: batch * m * n * element_bytes
    bytes_out: batch * element_bytes

  - kernel: softmax
    description: softmax over each of m rows of n
    like: layernorm
    pattern: rows
    sizes: {m: ~, n: ~, batch: 1}
    aios: batch * m * n
    operations_per_aio: 20
    parallelism: batch * m
    bytes_in: batch * m * n * element_bytes
    bytes_out: batch * m * n * element_bytes

  - kernel: layernorm
    description: normalises each of m rows of n
    aliases: [layer_norm]
    like: softmax
    pattern: rows
    sizes: {m: ~, n: ~, batch: 1}
    aios: batch * m * n
    operations_per_aio: 8
    parallelism: batch * m
    bytes_in: batch * m * n * element_bytes
    bytes_out: batch * m * n * element_bytes

  - kernel: transpose
    description: transposes an m by n matrix
    like: copy
    sizes: {m: ~, n: 1, batch: 1}
    aios: batch * m * n
    operations_per_aio: 1
    bytes_in: batch * m * n * element_bytes
    bytes_out: batch * m * n * element_bytes

  - kernel: stencil5
    description: a five-point stencil on an m by n grid
    aliases: [stencil]
    like: copy
    sizes: {m: ~, n: 1, batch: 1}
    aios: batch * m * n
    operations_per_aio: 6
    bytes_in: batch * m * n * element_bytes
    bytes_out: batch * m * n * element_bytes
