data:
  dataset: echonext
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
  covariates: [age, sex, race, care_setting, ventricular_rate, atrial_rate, pr_interval, qrs_duration, qt_corrected]
model:
  tabular: [sex, age, ventricular_rate, atrial_rate, pr_interval, qrs_duration, qt_corrected]
evaluate:
  by: [sex, age, race, care_setting]
