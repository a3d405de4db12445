# The negative ELBO.
score: {_target_: monai_ood.scores.SingleStatistic, name: elbo, negate: true}
