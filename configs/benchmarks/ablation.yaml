# What each term adds to one network, in short fits.
half: report
steps: 600
set: {network_def#vector_size: 16, network_def#spatial_channels: 1}
tasks:
  brain_flair: {bundle: brain_mri_2d}
methods:
  ELBO alone: {method: vae, score: combined}
  bigeminal: {score: combined}
  INCP-KL: {method: incp, set: {loss#contrast: 0, loss#gamma: 30}}
  INCP-KL and cross-entropy: {method: incp}
