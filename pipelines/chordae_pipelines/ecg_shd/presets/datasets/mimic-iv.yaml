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
  covariates:
    - age
    - age_group
    - sex
    - race
    - encounter
    - care_setting
    - ventricular_rate
    - atrial_rate
    - pr_interval
    - qrs_duration
    - qt_corrected
    - bandwidth
    - filtering
    - days_to_echo
  max_unreadable: 0.05  # ECGs with missing samples count towards it
model:
  tabular: [sex, age, ventricular_rate, atrial_rate, pr_interval, qrs_duration, qt_corrected]
  exclude: [minors, unknown_age_or_sex, no_measurements]
evaluate:
  by: [sex, age_group, race, care_setting, bandwidth, filtering]
