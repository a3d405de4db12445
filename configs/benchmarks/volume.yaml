# The bundle for any volume, at its default settings. The hearts are so few that both halves are used.
bundle: volume
report: false
reasons:  # that would be right for each kind
  no_intercept: intensity scale
  doubled: intensity scale
  zero_to_one: intensity scale
  prone: orientation
  upside_down: orientation
  pelvis: body part
  wrong_spacing: voxel spacing
  cut_off: cut off
  lesion: local finding
  dilated: shape
  small_lesion: local finding
  ghosting: ghosting
  motion: motion
  bias_field: uneven brightness
  thick_slices: blur
tasks:
  ct: {generated: true, half: report}
  heart:
  brain_raw: {half: report}
methods: [incp]
studies:
  guard: {study: guarded_segmenter, task: brain_raw, methods: [incp], outlines: "outlines/{}_brain.nii.gz"}
