data:
  labels: [finding]
  covariates: [age, sex, temperature, crp, hospital]
  ranges: {age: [0, 120], temperature: [30, 45]}
prepare:
  frames: 2
model:
  clinical: [age, sex, temperature, crp]
variants:
  clinical:
    model: {inputs: clinical}
evaluate:
  by: [sex, age, hospital]
  contrasts: [[main, clinical]]
