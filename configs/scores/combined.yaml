# The separate statistics, combined.
score: {_target_: monai_ood.scores.CombinedScore}
