# The PCA reconstruction error, on the pixels.
train#trainer#about#method: pca
network_def: {_target_: monai_ood.baselines.pixels.Pixels}
loss: {_target_: monai_ood.losses.Loss}
statistics: {_target_: monai_ood.baselines.pixels.FeatureStatistics}
score: {_target_: monai_ood.baselines.classical.PCAError}
