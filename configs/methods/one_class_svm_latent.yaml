# A one-class SVM, on an autoencoder's latents. The model keeps those of training cases.
train#trainer#about#method: one_class_svm_latent
network_def#vector_size: 32
network_def#spatial_channels: 0
loss: {_target_: monai_ood.baselines.autoencoder.ReconstructionLoss}
statistics: {_target_: monai_ood.baselines.autoencoder.ReconstructionStatistics}
score: {_target_: monai_ood.baselines.classical.OneClassSVM}
