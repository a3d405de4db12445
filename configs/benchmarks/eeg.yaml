# Bonn EEG segments, as published and with each segment scaled to unit variance (see docs/eeg.md).
bundle: eeg
half: report
tasks:
  eeg:
  eeg_unit_variance: {methods: [incp]}
methods: [incp, bigeminal]
