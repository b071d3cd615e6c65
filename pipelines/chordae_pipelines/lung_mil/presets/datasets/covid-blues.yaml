data:
  dataset: covid-blues
  labels: [cov_test]
  covariates:
    - pat_age
    - pat_sex
    - pat_bmi
    - respiratory_rate
    - pulse
    - body_temperature
    - oxygen_saturation_without_ox
    - sys_bp
    - patient_symp#Fever
    - patient_symp#Coughing
    - patient_symp#Dyspnea
    - patient_symp#Fatigue
    - patient_symp#Headache
    - patient_symp#Muscle_pain
    - patient_symp#Diarrhea
    - patient_symp#AnosmiaHyposmia
    - patient_symp#AgeusiaDysgeusia
    - CRP
    - LDH_find
    - leucocytes_find
    - absolute_lymphocytes
  missing_codes: [-99, -96]
  ranges: {pat_age: [0, 120], pat_bmi: [10, 80], body_temperature: [30, 45], pulse: [20, 250]}
variants:
  clinical:
    model: {inputs: clinical}
  average:
    model: {inputs: average}
evaluate:
  by: [pat_sex, pat_age]
  contrasts: [[main, clinical], [average, clinical]]
