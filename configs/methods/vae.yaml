# A plain VAE, scored by −ELBO. It is known to rate simpler data as more likely than its own.
train#trainer#about#method: vae
network_def#vector_size: 32
network_def#spatial_channels: 0
network_def#noise_std: $None if @train#dataset.preprocessing.bounded else 0.1  # Bernoulli where values are shares of white
loss: {_target_: monai_ood.losses.ELBOLoss}
statistics#map: residual
score: {_target_: monai_ood.scores.SingleStatistic, name: elbo, negate: true}
