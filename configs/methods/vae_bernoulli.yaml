# A VAE with a Bernoulli decoder, scored by −ELBO.
train#trainer#about#method: vae_bernoulli
network_def#noise_std: null
network_def#vector_size: 32
network_def#spatial_channels: 0
loss: {_target_: monai_ood.losses.ELBOLoss}
statistics: {_target_: monai_ood.baselines.likelihood.LikelihoodStatistics, draws: 1}
score: {_target_: monai_ood.scores.SingleStatistic, name: elbo, negate: true}
