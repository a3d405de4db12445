# A plain autoencoder, scored by its reconstruction error.
train#trainer#about#method: autoencoder
network_def#vector_size: 32
network_def#spatial_channels: 0
loss: {_target_: monai_ood.baselines.autoencoder.ReconstructionLoss}
statistics: {_target_: monai_ood.baselines.autoencoder.ReconstructionStatistics}
score: {_target_: monai_ood.scores.SingleStatistic, name: reconstruction_error}
