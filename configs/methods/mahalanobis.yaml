# The distance to the nearest class in a classifier's features (Lee et al., 2018). It needs classes.
train#trainer#about#method: mahalanobis
network_def: {_target_: monai_ood.baselines.classifier.Classifier}
loss: {_target_: monai_ood.baselines.classifier.CrossEntropyLoss}
statistics: {_target_: monai_ood.baselines.classifier.HiddenStatistics}
score: {_target_: monai_ood.baselines.classifier.Mahalanobis}
