# The mean softmax of twenty classifiers (Lakshminarayanan et al., 2017). It needs classes.
train#trainer#about#method: classifier_ensemble
network_def:
  _target_: monai_ood.baselines.ensemble.Ensemble
  member: {_target_: monai_ood.baselines.classifier.Classifier}
  count: 20
loss:
  _target_: monai_ood.baselines.ensemble.EnsembleLoss
  each: {_target_: monai_ood.baselines.classifier.CrossEntropyLoss}
statistics: {_target_: monai_ood.baselines.classifier.VoteStatistics}
score: {_target_: monai_ood.scores.SingleStatistic, name: confidence, negate: true}
