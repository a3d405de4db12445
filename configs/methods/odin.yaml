# A classifier's softmax, heated and sharpened by a gradient step (Liang et al., 2018). It needs classes.
train#trainer#about#method: odin
network_def: {_target_: monai_ood.baselines.classifier.Classifier}
loss: {_target_: monai_ood.baselines.classifier.CrossEntropyLoss}
statistics: {_target_: monai_ood.baselines.classifier.ODINStatistics}
score: {_target_: monai_ood.scores.SingleStatistic, name: confidence, negate: true}
