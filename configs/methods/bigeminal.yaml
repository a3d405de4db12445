# BPVAE, scored by the KL to the basic prior. Without a simple set, one is derived from the training images.
train#trainer#about#method: bigeminal
network_def#vector_size: 32
network_def#spatial_channels: 0
loss: {_target_: monai_ood.losses.BigeminalLoss}
statistics#map: residual
score: {_target_: monai_ood.scores.SingleStatistic, name: kl}
