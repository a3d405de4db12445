# A VAE with a Gaussian decoder that learns its spread, scored by −ELBO.
train#trainer#about#method: vae_gaussian
network_def#_target_: monai_ood.baselines.decoders.GaussianVAE
network_def#spatial_dims: $@train#dataset.preprocessing.spatial_dims
network_def#vector_size: 32
network_def#spatial_channels: 0
loss: {_target_: monai_ood.losses.ELBOLoss}
statistics: {_target_: monai_ood.baselines.likelihood.LikelihoodStatistics, draws: 1}
score: {_target_: monai_ood.scores.SingleStatistic, name: elbo, negate: true}
