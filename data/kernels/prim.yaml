# The PrIM benchmarks for processing in memory (Gómez-Luna and others). Their GEMV is gemv, n = 64.
format: 1
kernels:
  - kernel: BS
    description: binary searches for m / 8 keys in m sorted elements
    dtype: i64
    sizes: {m: ~}
    aios: m / 8 * max(1, log2(m))
    operations_per_aio: 4
    bytes_in: (m + m / 8) * element_bytes
    bytes_out: 128

  - kernel: HST-L
    description: a histogram of m values, shared by a core's threads
    like: histogram
    dtype: i32
    sizes: {m: ~}
    aios: m
    operations_per_aio: 4
    bytes_in: m * element_bytes
    bytes_out: 1024

  - kernel: HST-S
    description: a histogram of m values, one for each thread
    like: histogram
    dtype: i32
    sizes: {m: ~}
    aios: m
    operations_per_aio: 4
    bytes_in: m * element_bytes
    bytes_out: 1024

  - kernel: MLP
    description: three layers of m by m weights on one vector
    like: gemv
    dtype: i32
    sizes: {m: ~}
    aios: 3 * m * m
    operations_per_aio: 2
    bytes_in: (3 * m + 1) * m * element_bytes
    bytes_out: m * element_bytes

  - kernel: RED
    description: the sum of m elements
    like: sum
    dtype: i64
    sizes: {m: ~}
    aios: m
    operations_per_aio: 1
    bytes_in: m * element_bytes
    bytes_out: 256

  - kernel: SCAN-RSS
    description: prefix sums of m elements by reduce, scan, scan
    like: copy
    dtype: i64
    sizes: {m: ~}
    aios: m
    operations_per_aio: 2
    bytes_in: m * element_bytes
    bytes_out: m * element_bytes

  - kernel: SCAN-SSA
    description: prefix sums of m elements by scan, scan, add
    like: copy
    dtype: i64
    sizes: {m: ~}
    aios: m
    operations_per_aio: 2
    bytes_in: m * element_bytes
    bytes_out: m * element_bytes

  - kernel: SEL
    description: keeps the half of m elements that pass a test
    like: copy
    dtype: i64
    sizes: {m: ~}
    aios: m
    operations_per_aio: 2
    bytes_in: m * element_bytes
    bytes_out: m / 2 * element_bytes

  - kernel: TRNS
    description: transposes an m by 2048 matrix in place
    like: transpose
    dtype: i64
    sizes: {m: ~}
    aios: 2048 * m
    operations_per_aio: 1
    bytes_in: 2048 * m * element_bytes
    bytes_out: 2048 * m * element_bytes

  - kernel: TS
    description: finds the best match for a query of 64 in a series of m
    dtype: i32
    sizes: {m: ~}
    aios: 64 * m
    operations_per_aio: 2
    bytes_in: (3 * m + 192) * element_bytes
    bytes_out: 256

  - kernel: UNI
    description: drops repeats from m elements, which leaves half
    like: copy
    dtype: i64
    sizes: {m: ~}
    aios: m
    operations_per_aio: 2
    bytes_in: m * element_bytes
    bytes_out: m / 2 * element_bytes

  - kernel: VA
    description: adds two vectors of m elements
    like: add
    dtype: i32
    sizes: {m: ~}
    aios: m
    operations_per_aio: 1
    bytes_in: 2 * m * element_bytes
    bytes_out: m * element_bytes
