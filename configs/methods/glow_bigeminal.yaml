# A small Glow with a narrow second prior for simple images, scored by −log p(x) under the basic prior.
train#trainer#about#method: glow_bigeminal
network_def: {_target_: monai_ood.baselines.glow.Glow}
loss: {_target_: monai_ood.baselines.likelihood.BigeminalLikelihoodLoss, simple_std: 0.05}
statistics: {_target_: monai_ood.baselines.likelihood.PriorOddsStatistics, simple_std: "@loss#simple_std"}
score: {_target_: monai_ood.scores.SingleStatistic, name: log_likelihood, negate: true}
