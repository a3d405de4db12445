# An overlay on the shared inference config. A fitted model gets the two as one file, configs/inference.json.
sampling_rate: null  # in Hz, of files that state none; by default that of the training data
+handlers:
  - {_target_: monai_ood.eeg.GivenRate, sampling_rate: "@sampling_rate"}
  - {_target_: monai_ood.eeg.EventWriter}
