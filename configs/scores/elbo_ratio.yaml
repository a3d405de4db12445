# The ELBO over the largest ELBO of normal data.
score: {_target_: monai_ood.scores.ELBORatio}
