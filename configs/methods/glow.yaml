# A small Glow, scored by −log p(x).
train#trainer#about#method: glow
network_def: {_target_: monai_ood.baselines.glow.Glow}
loss: {_target_: monai_ood.baselines.likelihood.LikelihoodLoss}
statistics: {_target_: monai_ood.baselines.likelihood.LikelihoodStatistics}
score: {_target_: monai_ood.scores.SingleStatistic, name: log_likelihood, negate: true}
