# A plain VAE, scored by its importance-weighted likelihood.
train#trainer#about#method: iwae
network_def#vector_size: 32
network_def#spatial_channels: 0
network_def#noise_std: $None if @train#dataset.preprocessing.bounded else 0.1  # as in vae.yaml
loss: {_target_: monai_ood.losses.ELBOLoss}
statistics: {_target_: monai_ood.baselines.likelihood.LikelihoodStatistics}
score: {_target_: monai_ood.scores.SingleStatistic, name: log_likelihood, negate: true}
