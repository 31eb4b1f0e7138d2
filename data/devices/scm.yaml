# A device profile for `perfwright accel`.
format: 1
device: scm
description: "The AccMe paper's SCM accelerator"
kind: dsa
sources:
  data_sheet: >-
    Cores, clock, memory latency and bus are those of the examples of Rogers, Soliman and Jahre
    (ISCA 2024).
  assumed: >-
    Nothing was measured. The paper takes an AIO's latency as an input: give yours with
    --set aio_cycles=N. The peak rates here stand in for it, at
    one multiply-add a cycle on each core. Power is a guess.
cores: 4
clock: 1 GHz
uncertainty: 4
memory: {bandwidth: 1 B/cycle, latency: 128 cycles}
launch: {replication: 0.5}
power: {static: 0.1 W, cores: 0.4 W, per_byte: 50 pJ}
peak: {f32: 8 GOP/s, i32: 8 GOP/s}
