gate:  # what `chordae retrain` asks of a challenger
  approval: false  # true: a version that passes waits for `chordae promote`
  alpha: 0.05  # the chance, over all looks, of passing a model that is worse by a margin
  auroc_margin: 0.05
  calibration_error: 0.3
  sensitivity_floor: null  # null: 0.1 under decision.sensitivity
  dice_margin: 0.03  # for segmentation
  hd95_margin: 1.0
