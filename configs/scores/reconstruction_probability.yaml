# The mean of p(x|z) over draws from a VAE's posterior, as a negative logarithm.
statistics: {_target_: monai_ood.baselines.likelihood.LikelihoodStatistics}
score: {_target_: monai_ood.scores.SingleStatistic, name: reconstruction_probability, negate: true}
