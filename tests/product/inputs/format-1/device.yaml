# A device profile for `perfwright accel`.
format: 1
device: toy
kind: generic
estimated: true
sources:
  measured: The parameters of each kernel are fitted to timings.
  assumed: >-
    There is no data sheet. The clock and the cache are round numbers; cores, bandwidth and peak
    rates are estimated from the timings. Energy is not known.
cores: 16
clock: 1 GHz
uncertainty: 3
memory:
  bandwidth: 114.93 GB/s
cache:
  capacity: 32 MB
launch:
  latency: 2.5614 us
peak:
  f32: 19.156 GOP/s
kernels:
  - {kernel: axpy, dtype: f32, pattern: stream, origin: measured, rows: 20,
     operations_per_aio: 2, aio_cycles: 1.9204, fill: 128, traffic: 1.1493,
     cache_bytes_per_cycle: 31.992, cache_share: 0.59988, cache_sharpness: 3.9998,
     launch: 4.9885 us, floor: 5.1229 us, spread: 0.003682, least_aios: 1024, most_aios: 536870912}
