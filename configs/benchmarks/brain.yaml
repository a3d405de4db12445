# The brain bundles at their default settings, and the 2D fit again with nothing learned from negatives.
half: report
tasks:
  brain_flair: {bundle: brain_mri_2d}
  brain_t1: {bundle: brain_mri_3d, methods: [incp]}
methods:
  incp:
  gamma=0: {method: incp, set: {loss#gamma: 0}}
