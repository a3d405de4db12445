# Fits a detector for any medical picture.
imports:
  - $import monai_ood.workflow as workflow
bundle_root: .
dataset_dir: null  # a folder, a CSV or a Decathlon data list of normal cases
output_dir: null
overwrite: false
series: null
pretrained: facebook/dinov2-small  # a name on Hugging Face, or a folder with its config.json and model.safetensors
resolution: 168  # larger pictures are reduced to this many pixels along their longer side
simple: null
abnormal: null  # cases that are known to be abnormal, given as dataset_dir is
from_model: null  # the folder of a model to go on from
cache_dir: null  # keeps the preprocessed cases for the next fit
device: auto
processes: null
compile: false
seed: 0
alpha: 0.05
minutes: null
steps: "$100 if @from_model else 1200"
batch_size: null
learning_rate: 0.006

preprocessing: {_target_: monai_ood.transforms.Pictures, longest_side: "@resolution"}
augmentation: {_target_: monai_ood.transforms.Augmentation, degrees: 10, zoom: 0.1, shift: 0.1, moved: 0.6, gain: 0.15}
augment_below: 1000  # with more pictures it would only blur what is normal
network_def:
  _target_: monai_ood.networks.VAE
  spatial_dims: 2
  channels: [32, 48, 64]
  patch: 4
  vector_size: 32
  spatial_channels: 4
loss:
  _target_: monai_ood.losses.INCPLoss
  whole:
    _target_: monai_ood.transforms.StructuredCorruption
    # Changes of shape are the hardest to learn, so they are drawn twice as often.
    kinds: [white_noise, blotches, lost_resolution, lost_contrast, smooth_mask, smooth_mask, elastic_warp, elastic_warp]
    strength: [0.25, 1]
  local: {_target_: monai_ood.transforms.LocalCorruption, radius: [0.08, 0.45], contrast: [0.08, 0.5]}
  local_share: 0.375
statistics: {_target_: monai_ood.scores.VAEStatistics, glance: {_target_: monai_ood.scores.Glance}}
with_features: {_target_: monai_ood.scores.WithFeatures, inner: "@statistics", source: "@pretrained"}
score: &own
  _target_: monai_ood.scores.CombinedScore
  local:
    - {_target_: monai_ood.scores.Far, name: oddest_patches, weight: 0.1}
    - {_target_: monai_ood.scores.Peak, weight: 0.2}
  whole:
    - {_target_: monai_ood.scores.Ruined}
    - {_target_: monai_ood.scores.Far, name: resemblance, weight: 4, says: It resembles the abnormal examples.}
    - {_target_: monai_ood.scores.Far, name: texture, weight: 0.7, says: Its colours or its texture are unusual.}
    - {_target_: monai_ood.scores.Far, name: patches}
    - {_target_: monai_ood.scores.Far, name: content, weight: 0.5}
    - {_target_: monai_ood.scores.Inverted, weight: 3}
combined: *own  # what --score combined restores
aggregation: {_target_: monai_ood.model.Aggregation}

train:
  dataset:
    _target_: monai_ood.data.training_set.TrainingSet
    data: {_target_: monai_ood.data.inputs.Inputs, sources: "@dataset_dir", series: "@series"}
    preprocessing: "@preprocessing"
    simple: "@simple"
    abnormal: "@abnormal"
    alpha: "@alpha"
    seed: "@seed"
    cache_dir: "@cache_dir"
    spatial_dims: 2
  inferer: "$@with_features if @score.reads_features else @statistics"
  handlers:
    - {_target_: monai_ood.handlers.ProgressBar}
    - {_target_: monai_ood.handlers.TensorBoardLogger, folder: "@output_dir"}
    - {_target_: monai_ood.handlers.Calibrator, inferer: "@train#inferer", score: "@score", aggregation: "@aggregation"}
    - {_target_: monai_ood.handlers.ModelSaver, folder: "@output_dir", overwrite: "@overwrite"}
  trainer:
    _target_: monai_ood.engines.OODTrainer
    about: {bundle: medical_image, method: incp}
    dataset: "@train#dataset"
    network: "@network_def"
    from_model: "@from_model"
    loss: "@loss"
    augmentation: "@augmentation"
    augment_below: "@augment_below"
    device: "@device"
    processes: "@processes"
    compile: "@compile"
    max_epochs: 1
    steps: "@steps"
    minutes: "@minutes"
    batch_size: "@batch_size"
    learning_rate: "@learning_rate"
    seed: "@seed"
    train_handlers: "@train#handlers"

initialize:
  - $workflow.check_overrides()
run:
  - $workflow.run(@train#trainer, @output_dir, @bundle_root)
