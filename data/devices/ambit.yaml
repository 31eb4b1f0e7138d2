# A device profile for `perfwright accel`.
format: 1
device: ambit
description: "Ambit, bitwise operations in DRAM, as in the AccMe paper"
kind: pim
sources:
  data_sheet: >-
    Cores, clock, memory latency and bus are those of the examples of Rogers, Soliman and Jahre
    (ISCA 2024).
  assumed: >-
    Nothing was measured. The paper takes an AIO's latency as an input: give yours with
    --set aio_cycles=N. The peak rates here stand in for it, at
    bit-serial multiplication in 8 cycles for each pair of bits. Power is a guess.
cores: 1024
clock: 1.2 GHz
uncertainty: 4
memory: {bandwidth: 1 B/cycle, latency: 0 cycles}
launch: {replication: 0.5}
power: {static: 0.5 W, cores: 1 W, per_byte: 5 pJ}
peak: {i8: 4.8 GOP/s, i16: 1.2 GOP/s, i32: 0.3 GOP/s}
