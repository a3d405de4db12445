# Fits a detector for EEG and other signals.
imports:
  - $import monai_ood.workflow as workflow
bundle_root: .
dataset_dir: null  # a folder, a CSV or a Decathlon data list of normal cases
output_dir: null
overwrite: false
series: null
sampling_rate: null  # in Hz, of files that state none
channel_names: null  # the channels to use; by default all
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
steps: "$180 if @from_model else 1500"
batch_size: 64
learning_rate: 0.006

preprocessing:
  _target_: monai_ood.eeg.SignalWindows
  sampling_rate: "@sampling_rate"
  channel_names: "@channel_names"
  alpha: "@alpha"
augmentation: {_target_: monai_ood.eeg.SignalAugmentation}
network_def:
  _target_: monai_ood.networks.VAE
  spatial_dims: 1
  channels: [32, 48, 64]
  decoder_channels: [24, 16, 16]
  patch: 8
  vector_size: 16
  spatial_channels: 4
loss:
  _target_: monai_ood.losses.INCPLoss
  whole: {_target_: monai_ood.eeg.SignalCorruption}
  whole_weight: 0.3
  local: {_target_: monai_ood.eeg.LocalSignalCorruption}
statistics: {_target_: monai_ood.eeg.SignalStatistics, peak: 0.1}
score: &own
  _target_: monai_ood.scores.CombinedScore
  local:
    - {_target_: monai_ood.scores.Large, name: local, weight: 0.1}
  whole:
    - {_target_: monai_ood.scores.Large, name: doubt}
    - {_target_: monai_ood.eeg.Mixture, names: [bands, amplitude, waveform]}
combined: *own  # what --score combined restores
aggregation: {_target_: monai_ood.eeg.StrongestBlock}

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
    spatial_dims: 1
    cross_fit: true  # a long recording is judged by the far tail, which takes every normal block
  inferer: "@statistics"
  handlers:
    - {_target_: monai_ood.handlers.ProgressBar}
    - {_target_: monai_ood.handlers.TensorBoardLogger, folder: "@output_dir"}
    - {_target_: monai_ood.handlers.Calibrator, inferer: "@train#inferer", score: "@score", aggregation: "@aggregation"}
    - {_target_: monai_ood.handlers.ModelSaver, folder: "@output_dir", overwrite: "@overwrite"}
  trainer:
    _target_: monai_ood.engines.OODTrainer
    about: {bundle: eeg, method: incp}
    dataset: "@train#dataset"
    network: "@network_def"
    from_model: "@from_model"
    loss: "@loss"
    augmentation: "@augmentation"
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
