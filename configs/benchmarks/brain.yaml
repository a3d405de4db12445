# The brain bundles at their default settings, beside the two simplest maps.
half: report
report: false
reasons:  # that would be right for each kind
  small_lesion: local finding
  ghosting: ghosting
  line_ghosts: ghosting
  motion: motion
  bias_field: uneven brightness
  thick_slices: blur
  cut_off: cut off
  rician_noise: noise
  spike: noise
  midline_shift: shape
  resection: shape
  swelling: shape
  large_ventricles: shape
tasks:
  brain_raw:
    bundle: brain_mri_3d
    changes: [midline_shift, resection, swelling, large_ventricles, zipper, wrap_around, dark_slices]
  brain_t1:
    bundle: brain_mri_3d
    changes: [rician_noise, line_ghosts, spike, midline_shift, resection, swelling, large_ventricles, zipper, wrap_around, dark_slices]
  brain_flair: {bundle: brain_mri_2d}
  brain_ms: {bundle: brain_mri_2d}
methods: [incp, bright_spots, z_score]
