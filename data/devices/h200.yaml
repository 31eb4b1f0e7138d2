# A device profile for `perfwright accel`.
format: 1
device: h200
description: "NVIDIA H200 SXM, 141 GB HBM3e"
kind: gpu
sources:
  data_sheet: >-
    Cores, clock, peak rates, bandwidth, capacities and the link's rate are the vendor's figures.
    Figures that the source does not quote were not checked against a data sheet.
  measured: >-
    Kernel parameters are fitted to this project's timings of copy, fma_chain and the transfers.
    Kernels marked transferred were never timed on an H200: they are the H100's, corrected by how
    the two cards differ on those microbenchmarks.
  assumed: >-
    Latencies, bytes in flight (twice what the bandwidth needs), and the split of the 700 W power
    limit into static, core and memory power. Energy was never measured.
cores: 132
clock: 1.98 GHz
uncertainty: 2.4
memory:
  bandwidth: 4.8 TB/s
  in_flight: 22 kB
  latency: 300 ns
  capacity: 150.75 GB
cache:
  capacity: 62.915 MB
launch:
  latency: 3 us
  floor: 5 us
link:
  to_device: 64 GB/s
  from_device: 64 GB/s
  latency: 3 us
power:
  static: 140 W
  cores: 490 W
  per_byte: 36 pJ
peak:
  f64: 33.45 TOP/s
  f32: 66.908 TOP/s
  bf16: 133.8 TOP/s
  f16: 133.8 TOP/s
  i32: 33.45 TOP/s
matrix_peak:
  f64: 66.908 TOP/s
  tf32: 494.7 TOP/s
  bf16: 989.4 TOP/s
  f16: 989.4 TOP/s
  f8: 1.9789 POP/s
  i8: 1.9789 POP/s
kernels:
  - {kernel: copy, dtype: f32, pattern: stream, origin: measured, rows: 32,
     operations_per_aio: 1, aio_cycles: 0.0050774, fill: 128, traffic: 1.1855,
     cache_bytes_per_cycle: 36.007, cache_share: 0.50838, cache_sharpness: 3.9494, contention: 0.2,
     launch: 1.8523 us, floor: 4.2009 us, spread: 0.27778, least_aios: 4096, most_aios: 189811712}
  - {kernel: device_to_host, dtype: u8, pattern: from_device, origin: measured, rows: 32,
     operations_per_aio: 2, traffic: 1.1869, launch: 1.6293 us, floor: 1.8355 us, spread: 0.30102,
     least_aios: 4096, most_aios: 189811712}
  - {kernel: empty, dtype: none, pattern: stream, origin: measured, rows: 1,
     operations_per_aio: 2, aio_cycles: 145.24, fill: 128, traffic: 1.15,
     cache_bytes_per_cycle: 32.001, cache_share: 0.59999, cache_sharpness: 4.0001, contention: 0.2,
     launch: 4.8838 us, floor: 5.5568 us, spread: 0.58365, least_aios: 1, most_aios: 1}
  - {kernel: fma_chain, dtype: f32, pattern: stream, origin: measured, rows: 20,
     operations_per_aio: 2, aio_cycles: 0.0084198, item_cycles: 0.060193, fill: 128,
     traffic: 1.6965, cache_bytes_per_cycle: 19.615, cache_share: 0.60016, cache_sharpness: 3.9833,
     exposed: 0.164, contention: 0.355, launch: 3.1212 us, floor: 3.9571 us, spread: 0.23978,
     least_aios: 32768, most_aios: 68719476736}
  - {kernel: fma_chain, dtype: f64, pattern: stream, origin: measured, rows: 20,
     operations_per_aio: 2, aio_cycles: 0.016084, item_cycles: 0.18984, grain: 128, rounding: 1,
     fill: 228.57, traffic: 1.2773, cache_bytes_per_cycle: 29.118, cache_share: 0.59998,
     cache_sharpness: 4.0034, exposed: 0.121, contention: 0.141, launch: 2.2872 us,
     floor: 4.0647 us, spread: 0.26294, least_aios: 32768, most_aios: 68719476736}
  - {kernel: host_to_device, dtype: u8, pattern: to_device, origin: measured, rows: 32,
     operations_per_aio: 2, traffic: 1.4071, launch: 2.9594 us, floor: 3.1394 us, spread: 0.13014,
     least_aios: 4096, most_aios: 189811712}
  - {kernel: axpy, dtype: f32, pattern: stream, origin: transferred, rows: 32,
     operations_per_aio: 2, aio_cycles: 0.51832, grain: 2048, rounding: 1, fill: 2048,
     traffic: 1.2895, cache_bytes_per_cycle: 21.097, cache_share: 0.55499, cache_sharpness: 11.416,
     contention: 0.077, launch: 1.5538 us, floor: 4.3679 us, spread: 0.18094, least_aios: 4096,
     most_aios: 189811712}
  - {kernel: dot, dtype: f32, pattern: stream, origin: transferred, rows: 32,
     operations_per_aio: 2, aio_cycles: 0.010251, fill: 128, traffic: 1.1225,
     cache_bytes_per_cycle: 35.367, cache_share: 0.56691, cache_sharpness: 6.7568,
     contention: 0.199, launch: 7.3002 us, floor: 10.252 us, spread: 0.18742, least_aios: 4096,
     most_aios: 189811712}
  - {kernel: gather, dtype: f32, pattern: random, origin: transferred, rows: 32,
     operations_per_aio: 1, aio_cycles: 1.9271, grain: 1024, rounding: 1, fill: 2392.8,
     traffic: 11.013, cache_bytes_per_cycle: 22.818, cache_share: 1.0582, cache_sharpness: 0.77049,
     exposed: 0.422, contention: 0.092, launch: 1.2899 us, floor: 4.0843 us, spread: 0.19009,
     least_aios: 4096, most_aios: 189811712}
  - {kernel: gemm, dtype: bf16, pattern: product, origin: transferred, rows: 200,
     operations_per_aio: 2, aio_cycles: 0.00058136, rounding: 0.052, traffic: 1.5194,
     write_traffic: 0.7922, cache_bytes_per_cycle: 53.83, cache_share: 0.53864,
     cache_sharpness: 15.449, spill: 0.172, spill_size: 48.162 kB, exposed: 0.215,
     contention: 0.013, launch: 3.7401 us, floor: 9.4582 us, tile_m: 128, tile_n: 128,
     least_tile_m: 32, least_tile_n: 128, narrow_m: 0.11618, narrow_n: 0.25, prologue: 171.68,
     split_depth: 256, split_latency: 5.7344 us, misaligned: 0.02, spill_waves: 2.0011,
     throttle: 0.003, throttle_after: 9.9743 ms, spread: 0.23731, least_aios: 66060288,
     most_aios: 1448827944960}
  - {kernel: gemm, dtype: f32, pattern: product, origin: transferred, rows: 200,
     operations_per_aio: 2, aio_cycles: 0.010735, rounding: 0.379, traffic: 2.1263,
     write_traffic: 1.4166, cache_bytes_per_cycle: 40.112, cache_share: 0.32167,
     cache_sharpness: 9.2894, exposed: 0.015, contention: 0.489, launch: 4.9866 us,
     floor: 10.268 us, tile_m: 128, tile_n: 128, least_tile_m: 64, least_tile_n: 64,
     narrow_m: 0.12444, narrow_n: 0.039762, prologue: 7.3958, split_depth: 133.38,
     split_latency: 5.6404 us, misaligned: 0.02, spill_waves: 2, spread: 0.22764,
     least_aios: 3145728, most_aios: 212771012608}
  - {kernel: gemm, dtype: f64, pattern: product, origin: transferred, rows: 200,
     operations_per_aio: 2, aio_cycles: 0.0078935, rounding: 0.563, traffic: 1.3837,
     write_traffic: 1.1645, cache_bytes_per_cycle: 64.82, cache_share: 0.35762,
     cache_sharpness: 3.8809, exposed: 0.236, contention: 0.023, launch: 4.3931 us,
     floor: 11.118 us, tile_m: 128, tile_n: 128, least_tile_m: 32, least_tile_n: 32,
     narrow_m: 0.013944, narrow_n: 0.047446, prologue: 18.052, split_depth: 1466.2,
     split_latency: 4.6094 us, misaligned: 0.02, spill_waves: 2, spread: 0.19966,
     least_aios: 6291456, most_aios: 99656663040}
  - {kernel: gemv, dtype: f32, pattern: stream, origin: transferred, rows: 80,
     operations_per_aio: 2, aio_cycles: 0.010128, fill: 128, traffic: 1.1295,
     cache_bytes_per_cycle: 32.007, cache_share: 0.58492, cache_sharpness: 7.1932, contention: 0.2,
     launch: 5.1601 us, floor: 7.9483 us, spread: 0.28972, least_aios: 24576, most_aios: 143953920}
  - {kernel: histogram, dtype: u32, pattern: stream, origin: transferred, rows: 32,
     operations_per_aio: 4, aio_cycles: 0.020283, fill: 128, traffic: 1.5437,
     cache_bytes_per_cycle: 4.2432, cache_share: 0.72569, cache_sharpness: 3.4688, contention: 0.2,
     launch: 2.0168 us, floor: 4.1994 us, setup_cycles: 39354, setup_items: 16718000,
     spread: 0.18043, least_aios: 4096, most_aios: 189811712}
  - {kernel: nbody, dtype: f32, pattern: stream, origin: transferred, rows: 22,
     operations_per_aio: 20, aio_cycles: 0.16982, item_cycles: 0.99483, grain: 256, rounding: 1,
     fill: 311.54, traffic: 1.2079, cache_bytes_per_cycle: 31.999, cache_share: 0.55478,
     exposed: 0.004, contention: 0.2, launch: 1.2829 us, floor: 4.8472 us, spread: 0.18044,
     least_aios: 4194304, most_aios: 68719476736}
  - {kernel: norm, dtype: f32, pattern: stream, origin: transferred, rows: 32,
     operations_per_aio: 2, aio_cycles: 0.010175, fill: 128, traffic: 1.6776,
     cache_bytes_per_cycle: 21.966, cache_share: 0.56343, cache_sharpness: 10.249, contention: 0.2,
     launch: 9.9183 us, floor: 10.337 us, spread: 0.26192, least_aios: 4096, most_aios: 189811712}
  - {kernel: stencil5, dtype: f32, pattern: stream, origin: transferred, rows: 22,
     operations_per_aio: 6, aio_cycles: 0.45225, grain: 8192, rounding: 1, fill: 10603,
     traffic: 1.5998, cache_bytes_per_cycle: 79.67, cache_share: 0.4904, cache_sharpness: 4.3159,
     exposed: 0.52, contention: 0.292, launch: 1.2214 us, floor: 4.0608 us, spread: 0.18454,
     least_aios: 16384, most_aios: 268435456}
  - {kernel: transpose, dtype: f32, pattern: stream, origin: transferred, rows: 22,
     operations_per_aio: 1, aio_cycles: 0.0050769, fill: 128, traffic: 1.203,
     cache_bytes_per_cycle: 38.559, cache_share: 0.55493, cache_sharpness: 9.5512, contention: 0.2,
     launch: 3.1874 us, floor: 4.5183 us, spread: 0.21735, least_aios: 16384, most_aios: 268435456}
  - {kernel: triad, dtype: f32, pattern: stream, origin: transferred, rows: 32,
     operations_per_aio: 2, aio_cycles: 0.010148, fill: 128, traffic: 1.1549,
     cache_bytes_per_cycle: 42.53, cache_share: 0.5506, cache_sharpness: 5.1793, contention: 0.2,
     launch: 2.1436 us, floor: 4.2454 us, spread: 0.18199, least_aios: 4096, most_aios: 189811712}
