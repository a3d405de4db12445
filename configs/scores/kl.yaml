# The KL from the posterior to the basic prior.
score: {_target_: monai_ood.scores.SingleStatistic, name: kl}
