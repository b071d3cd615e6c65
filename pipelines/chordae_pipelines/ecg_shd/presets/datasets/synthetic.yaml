data:
  dataset: mimic-iv
  labels:
    - shd
    - lvef_lte_45
    - lvwt_gte_13
    - aortic_stenosis
    - aortic_regurgitation
    - mitral_regurgitation
    - tricuspid_regurgitation
    - pulmonic_regurgitation
    - rv_dysfunction
    - pericardial_effusion
    - pasp_gte_45
    - tr_max_gte_32
  covariates: [age, age_group, sex, care_setting, ventricular_rate, pr_interval, qrs_duration, qt_corrected]
model:
  architecture: echonext-mini
  width: 8
  crop_seconds: null
  lead_gain: 0
  tabular: [sex, age, ventricular_rate, pr_interval, qrs_duration, qt_corrected]
  exclude: [minors, unknown_age_or_sex]
train:
  learning_rate: {log_uniform: [1e-3, 1e-2]}
  epochs: 6
  batch_size: 16
  weight_decay: 0.01
  decay_norms_and_biases: true
  clip_norm: null
  weight_averaging: null
  warmup_epochs: 1
  fold_models: 1
  zero_stage: 1
search:
  trials: 2
  min_epochs: 2
evaluate:
  by: [sex, age_group, care_setting]
