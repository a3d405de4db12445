# The INCP-KL over the largest of a negative, negated.
score: {_target_: monai_ood.scores.INCPKLRatio}
