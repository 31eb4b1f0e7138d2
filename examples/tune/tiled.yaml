# Loop-level tuning: perfwright tune build/examples/tune/tiled.yaml
parameters:
  tile_i: {min: 2, max: 256, factor: 2}
  tile_j: {min: 2, max: 256, factor: 2}
  tile_k: {min: 2, max: 256, factor: 2}
  order: [ijk, ikj, jki]
constraints:
  - tile_i * tile_j * tile_k >= 256
baseline: {tile_i: 256, tile_j: 256, tile_k: 256, order: ijk}
run: ./tiled 256 {tile_i} {tile_j} {tile_k} {order}
objective: {region: multiply}
