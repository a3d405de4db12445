# The model's code length less that of a PNG file.
statistics: {_target_: monai_ood.baselines.likelihood.LikelihoodStatistics}
score: {_target_: monai_ood.baselines.likelihood.InputComplexity}
