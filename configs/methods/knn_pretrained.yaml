# The distance to the nearest training cases in DINOv2's features. The model keeps those features.
train#trainer#about#method: knn_pretrained
pretrained: facebook/dinov2-small
network_def: {_target_: monai_ood.baselines.pretrained.load_dino, source: "@pretrained", grid: 16}
loss: {_target_: monai_ood.losses.Loss}
statistics: {_target_: monai_ood.baselines.pixels.FeatureStatistics}
score: {_target_: monai_ood.baselines.classical.NearestNeighbours}
