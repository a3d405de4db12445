# A VAE that also decodes a spread, scored by the mean of p(x|z) over draws (An and Cho, 2015).
train#trainer#about#method: reconstruction_probability
network_def#_target_: monai_ood.baselines.decoders.GaussianVAE
network_def#spatial_dims: $@train#dataset.preprocessing.spatial_dims
network_def#vector_size: 32
network_def#spatial_channels: 0
loss: {_target_: monai_ood.losses.ELBOLoss}
statistics: {_target_: monai_ood.baselines.likelihood.LikelihoodStatistics}
score: {_target_: monai_ood.scores.SingleStatistic, name: reconstruction_probability, negate: true}
