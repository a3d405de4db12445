# The distance between an image and a VAE's reconstruction of it.
statistics: {_target_: monai_ood.baselines.autoencoder.ReconstructionStatistics}
score: {_target_: monai_ood.scores.SingleStatistic, name: reconstruction_error}
