# A device profile for `perfwright accel`.
format: 1
device: upmem-accme
description: "UPMEM as in the AccMe paper; upmem is fitted to a real one"
kind: pim
sources:
  data_sheet: >-
    Cores, clock, memory latency and bus are those of the examples of Rogers, Soliman and Jahre
    (ISCA 2024).
  assumed: >-
    Nothing was measured. The paper takes an AIO's latency as an input: give yours with
    --set aio_cycles=N. The peak rates here stand in for it, at
    32 cycles for an integer multiply-add. Power is a guess.
cores: 64
clock: 300 MHz
uncertainty: 4
memory: {bandwidth: 2 B/cycle, latency: 70 cycles}
launch: {replication: 0.5}
power: {static: 4 W, cores: 7 W, per_byte: 20 pJ}
peak: {i32: 1.2 GOP/s, f32: 0.17 GOP/s}
