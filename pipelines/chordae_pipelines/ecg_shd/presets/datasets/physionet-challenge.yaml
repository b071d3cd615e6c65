data:
  dataset: physionet-challenge
  labels: [atrial_fibrillation, sinus_tachycardia, sinus_bradycardia, right_bundle_branch_block]
  covariates: [age, sex]
evaluate:
  by: [sex, age]
