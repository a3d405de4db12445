# A PixelCNN's code length less that of a PNG file (Serrà et al., 2020).
train#trainer#about#method: input_complexity
network_def: {_target_: monai_ood.baselines.pixelcnn.PixelCNN}
loss: {_target_: monai_ood.baselines.likelihood.LikelihoodLoss}
statistics: {_target_: monai_ood.baselines.likelihood.LikelihoodStatistics}
score: {_target_: monai_ood.baselines.likelihood.InputComplexity}
