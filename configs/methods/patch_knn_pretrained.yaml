# The distance of a picture's oddest patches to the nearest training patches, in DINOv2's features. The model keeps those.
train#trainer#about#method: patch_knn_pretrained
pretrained: facebook/dinov2-small
network_def: {_target_: monai_ood.baselines.pretrained.load_dino, source: "@pretrained", grid: 16}
loss: {_target_: monai_ood.losses.Loss}
statistics: {_target_: monai_ood.baselines.pretrained.NearestPatches}
score: {_target_: monai_ood.scores.SingleStatistic, name: local}
