data:
  labels: []
  covariates: []
  dataset: manifest
  missing_codes: []  # numbers that stand for a missing covariate, such as -99
  ranges: {}  # [low, high] by covariate
  max_unreadable: 0.01

split:
  by: patient  # or time, or site
  test_share: 0.2
  folds: 5
  seed: 0

search:
  trials: 8

variants: {}

decision:
  sensitivity: 0.9

evaluate:
  by: []
  contrasts: []
  bootstrap: 2000

gate:  # what `chordae retrain` asks of a challenger
  approval: false  # true: a version that passes waits for `chordae promote`
  alpha: 0.05  # the chance, over all looks, of passing a model that is worse by a margin
  auroc_margin: 0.05
  calibration_error: 0.3
  sensitivity_floor: null  # null: 0.1 under decision.sensitivity
  dice_margin: 0.03  # for segmentation
  hd95_margin: 1.0
