# The shop's cluster.
topics:
  - match: ["*-old"]
    frozen: true
limits:
  min_free: 10%
runs:
  max_moves: 3
heal:
  dead_brokers: {after: 30m, at_most: 1}
  leaders: true
