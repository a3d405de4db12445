# Each pixel's smoothed z-score against the training images, as a map. The score is its peak.
train#trainer#about#method: z_score
network_def: {_target_: monai_ood.baselines.pixels.Pixels}
loss: {_target_: monai_ood.losses.Loss}
statistics: {_target_: monai_ood.baselines.intensity_maps.ZScores}
score: {_target_: monai_ood.scores.SingleStatistic, name: local}
