# The general 2D bundle, with one config for every task.
half: report
tasks:
  fashion:
  mnist: {methods: [incp]}
  cifar10: {methods: [incp]}
  svhn: {methods: [incp]}
methods:
  incp:
  bigeminal with a simple set: {method: bigeminal, simple: [simple]}
  bigeminal:
  incp_gaussian:
  vae:
