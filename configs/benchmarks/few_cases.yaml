# The general 2D bundle with only 100 normal pictures, calibration included.
half: report
cases: 100
tasks: [brain_flair, blood, fashion, cifar10]
methods: [incp]
