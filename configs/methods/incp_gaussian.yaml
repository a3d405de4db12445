# INCPVAE as published: white noise as negatives, scored by the INCP-KL ratio.
train#trainer#about#method: incp_gaussian
network_def#vector_size: 32
network_def#spatial_channels: 0
loss:
  _target_: monai_ood.losses.INCPLoss
  whole: {_target_: monai_ood.transforms.GaussianNoise, std: 0.08}
  whole_share: 0.5
  whole_weight: 1
  contrast: 0
statistics#map: residual
score: {_target_: monai_ood.scores.INCPKLRatio}
