# −log p(x): importance-weighted for a VAE, exact for PixelCNN and Glow.
statistics: {_target_: monai_ood.baselines.likelihood.LikelihoodStatistics}
score: {_target_: monai_ood.scores.SingleStatistic, name: log_likelihood, negate: true}
