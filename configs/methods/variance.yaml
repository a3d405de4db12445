# The variance of the pixels, unusual either way. If this scores well, the data have a shortcut.
train#trainer#about#method: variance
network_def: {_target_: monai_ood.baselines.pixels.Pixels}
loss: {_target_: monai_ood.losses.Loss}
statistics: {_target_: monai_ood.baselines.pixels.TrivialStatistics}
score: {_target_: monai_ood.baselines.classical.GaussianDistance, name: variance}
