# A kernel of your own. An AIO is the update of one point.
#   perfwright accel predict --device h100 examples/accel/stencil7.yaml side=1024
format: 1
kernel: stencil7
description: a seven-point stencil on a cube
like: stencil5
dtype: f32
sizes: {side: 512}
aios: side ** 3
operations_per_aio: 8
bytes_in: side ** 3 * element_bytes
bytes_out: side ** 3 * element_bytes
