data:
  labels: [finding]
  covariates: [age, sex, temperature, crp, hospital]
  ranges: {age: [0, 120], temperature: [30, 45]}
prepare:
  frames: 2
  size: 224
model:
  encoder: {choose: [resnet18.a1_in1k]}
  features: output
  normaliser: {choose: [standardise, none, batch_norm, layer_norm]}
  penalty: null
  balanced: false
  clinical: [age, sex, temperature, crp]
train:
  learning_rate: {log_uniform: [1e-4, 1e-2]}
  batch_size: 16
  weight_decay: 0.01
search:
  grid: [encoder, normaliser]
variants:
  clinical:
    model: {inputs: clinical}
evaluate:
  by: [sex, age, hospital]
  contrasts: [[main, clinical]]
