# A device from its data sheet alone.
#   perfwright accel explore --device examples/accel/my-npu.yaml gemm m=n=k=2048 dtype=i8
format: 1
device: my-npu
description: an imagined accelerator with four systolic arrays
kind: systolic
sources: {assumed: Everything.}
cores: 4
clock: 900 MHz
array: {rows: 128, columns: 128}
matrix_peak: {i8: 118 TOP/s, bf16: 59 TFLOP/s}
memory: {bandwidth: 200 GB/s, latency: 400 cycles, capacity: 16 GiB}
launch: {latency: 10 us}
link: {to_device: 16 GB/s, from_device: 16 GB/s, latency: 5 us}
power: {static: 8 W, cores: 30 W, per_byte: 60 pJ}
