# Smoothed brightness inside the head, as a map. The score is its peak.
train#trainer#about#method: bright_spots
network_def: {_target_: monai_ood.baselines.pixels.Pixels}
loss: {_target_: monai_ood.losses.Loss}
statistics: {_target_: monai_ood.baselines.intensity_maps.BrightSpots}
score: {_target_: monai_ood.scores.SingleStatistic, name: local}
