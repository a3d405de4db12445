# The blood-cell bundle at its default settings: without and with cell types, and with each type left out in turn.
half: report
bundle: blood_cell
tasks:
  blood, no labels: {folder: blood, train: train}
  blood:
  blood_without_basophil:
  blood_without_eosinophil:
  blood_without_lymphocyte:
  blood_without_monocyte:
  blood_without_neutrophil:
methods: [incp]
