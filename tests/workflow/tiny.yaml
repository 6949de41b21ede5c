# The smallest settings under which every stage still runs. The tests add a corpus of their own.
version: 1
train: {rounds: 2, restarts: 1}
shard_size: 4
oom:
  sources: [{kind: clock}]
  lengths: [200, 400]
  seeds: 1
  convergence: {lengths: [200, 2000], seeds: 1}
  tracking: {length: 1000, half_lives: [100], seeds: 1}
  dimension: {dims: [2], lengths: [500], seeds: 1}
