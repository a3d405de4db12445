# The likelihood ratio, with weight decay on the background model (Ren et al., 2019).
train#trainer#about#method: likelihood_ratio_decay
network_def:
  _target_: monai_ood.baselines.ensemble.Ensemble
  member: {_target_: monai_ood.baselines.pixelcnn.PixelCNN}
  count: 2
loss:
  _target_: monai_ood.baselines.likelihood_ratio.BackgroundLoss
  each: {_target_: monai_ood.baselines.likelihood.LikelihoodLoss}
  mutation: 0.3
  decay: 10
statistics: {_target_: monai_ood.baselines.likelihood_ratio.RatioStatistics}
score: {_target_: monai_ood.scores.SingleStatistic, name: likelihood_ratio, negate: true}
