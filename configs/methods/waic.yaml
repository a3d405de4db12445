# The mean less the variance of the log-likelihood over five VAEs (Choi et al., 2018).
train#trainer#about#method: waic
network_def:
  _target_: monai_ood.baselines.ensemble.Ensemble
  member: {_target_: monai_ood.networks.VAE, spatial_dims: 2, noise_std: null, channels: [16, 32, 64]}
  count: 5
loss:
  _target_: monai_ood.baselines.ensemble.EnsembleLoss
  each: {_target_: monai_ood.losses.ELBOLoss}
statistics: {_target_: monai_ood.baselines.waic.WAICStatistics}
score: {_target_: monai_ood.scores.SingleStatistic, name: waic, negate: true}
