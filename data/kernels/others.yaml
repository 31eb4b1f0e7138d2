# Built-in kernels with their own kinds of AIO, and the copies from and to the host.
format: 1
kernels:
  - kernel: gemv
    description: y = A[m,n] x
    like: dot
    sizes: {m: ~, n: ~, batch: 1}
    aios: batch * m * n
    bytes_in: batch * (m + 1) * n * element_bytes
    bytes_out: batch * m * element_bytes

  # Values, 32-bit indices and row starts stream; x is read once, and is taken to stay in cache.
  - kernel: spmv
    description: y = A[m,n] x, for nnz values in compressed rows
    like: gemv
    sizes: {m: ~, n: m, nnz: ~}
    aios: nnz
    parallelism: min(m * 32, nnz)
    bytes_in: nnz * (element_bytes + 4) + (m + 1) * 4 + n * element_bytes
    bytes_out: m * element_bytes

  - kernel: gather
    description: reads m random elements through 32-bit indices
    pattern: random
    sizes: {m: ~, batch: 1}
    aios: batch * m
    operations_per_aio: 1
    bytes_in: batch * m * (element_bytes + 4)
    bytes_out: batch * m * element_bytes

  - kernel: histogram
    description: counts m values into n bins
    dtype: u32
    sizes: {m: ~, n: 256, batch: 1}
    aios: batch * m
    operations_per_aio: 4
    bytes_in: batch * m * element_bytes
    bytes_out: batch * n * 4

  - kernel: fma_chain
    description: k dependent multiply-adds on each of m elements
    sizes: {m: ~, k: ~, n: 1, batch: 1}
    aios: batch * m * n * k
    parallelism: batch * m * n
    bytes_in: batch * m * n * element_bytes
    bytes_out: batch * m * n * element_bytes

  - kernel: nbody
    description: the forces of n bodies on m bodies
    sizes: {m: ~, n: m, batch: 1}
    aios: batch * m * n
    operations_per_aio: 20
    parallelism: batch * m
    bytes_in: 4 * batch * (m + n) * element_bytes
    bytes_out: 4 * batch * m * element_bytes

  - kernel: empty
    description: a launch that does nothing
    dtype: none
    aios: 1
    bytes: 0

  - kernel: host_to_device
    description: copies m elements of pinned memory to the device
    dtype: u8
    pattern: to_device
    sizes: {m: ~}
    aios: m * element_bytes
    bytes: m * element_bytes

  - kernel: device_to_host
    description: copies m elements from the device to pinned memory
    dtype: u8
    pattern: from_device
    sizes: {m: ~}
    aios: m * element_bytes
    bytes: m * element_bytes
