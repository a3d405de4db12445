# The bundle for medical pictures, beside nearest neighbours on the same pretrained network.
# Those keep training features in their models, so this plan needs --keep-training-data.
bundle: medical_image
half: report
report: false
pooled: true
tasks: [malaria, knee, fundus, skin, histology]
methods:
  default: {method: incp}
  features alone:
    method: incp
    set: {score#local#1#weight: 1.0e-9, score#whole#0#weight: 1.0e-9}
  VAE alone:
    method: incp
    set: {score: {_target_: monai_ood.scores.CombinedScore}}
  VAE without INCP:
    method: incp
    set: {score: {_target_: monai_ood.scores.CombinedScore}, loss#gamma: 0}
  peer by token: &token {method: knn_pretrained, set: {resolution: 224}}
  peer by patch: &patch {method: patch_knn_pretrained, set: {resolution: 224}}
  10 examples: {method: incp, examples: 10}
  10 examples of two kinds: {method: incp, examples: 10, shown: [amd, cataract], tasks: [fundus]}
  100 pictures: {method: incp, cases: 100}
  "100 pictures, peer by token": {<<: *token, cases: 100}
  "100 pictures, peer by patch": {<<: *patch, cases: 100}
  30 subjects: {method: incp, subjects: [0, 30]}
  the other subjects: {method: incp, subjects: [30, null]}
  30 subjects from the others: {method: incp, subjects: [0, 30], start: the other subjects}
