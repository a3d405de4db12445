# A PixelCNN against a second one that learned mutated pixels (Ren et al., 2019).
train#trainer#about#method: likelihood_ratio
network_def:
  _target_: monai_ood.baselines.ensemble.Ensemble
  member: {_target_: monai_ood.baselines.pixelcnn.PixelCNN}
  count: 2
loss:
  _target_: monai_ood.baselines.likelihood_ratio.BackgroundLoss
  each: {_target_: monai_ood.baselines.likelihood.LikelihoodLoss}
  mutation: 0.3
statistics: {_target_: monai_ood.baselines.likelihood_ratio.RatioStatistics}
score: {_target_: monai_ood.scores.SingleStatistic, name: likelihood_ratio, negate: true}
