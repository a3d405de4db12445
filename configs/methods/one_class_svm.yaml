# A one-class SVM, on the pixels. The model keeps training images.
train#trainer#about#method: one_class_svm
network_def: {_target_: monai_ood.baselines.pixels.Pixels}
loss: {_target_: monai_ood.losses.Loss}
statistics: {_target_: monai_ood.baselines.pixels.FeatureStatistics}
score: {_target_: monai_ood.baselines.classical.OneClassSVM}
