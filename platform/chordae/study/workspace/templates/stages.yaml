# Every study goes through the same stages. Its parameters are under its name in params.yaml.
# Outputs that persist are replaced by their stage only when it succeeds, so bad input loses nothing.
vars:
  - chordae_format: 1
  - studies: [STUDY]

stages:
  fingerprint:
    foreach: ${studies}
    do:
      cmd: chordae stage fingerprint ${item}
      always_changed: true
      outs:
        - results/${item}/code: {persist: true}

  ingest:
    foreach: ${studies}
    do:
      cmd: chordae stage ingest ${item}
      deps:
        - data/${item}
        - results/${item}/code/ingest.json
      params:
        - ${item}.pipeline
        - ${item}.data
      outs:
        - results/${item}/ingest: {persist: true}

  validate:
    foreach: ${studies}
    do:
      cmd: chordae stage validate ${item}
      deps:
        - results/${item}/code/validate.json
        - results/${item}/ingest
      params:
        - ${item}.data
      outs:
        - results/${item}/validate: {persist: true}

  split:
    foreach: ${studies}
    do:
      cmd: chordae stage split ${item}
      deps:
        - results/${item}/code/split.json
        - results/${item}/ingest
        - results/${item}/validate/passed.json
      params:
        - ${item}.data
        - ${item}.split
      outs:
        - results/${item}/ledger.json: {persist: true}
        - results/${item}/split: {persist: true}

  prepare:
    foreach: ${studies}
    do:
      cmd: chordae stage prepare ${item}
      deps:
        - results/${item}/code/prepare.json
        - results/${item}/code/weights.json
        - results/${item}/split/cohort
      params:
        - ${item}.data
        - ${item}.prepare
        - ${item}.model
        - ${item}.variants
      outs:
        - results/${item}/prepare: {persist: true}

  pretrain:
    foreach: ${studies}
    do:
      cmd: chordae stage pretrain ${item}
      deps:
        - results/${item}/code/pretrain.json
        - results/${item}/code/pretexts.json
        - results/${item}/prepare
      outs:
        - results/${item}/pretrain: {persist: true}

  tune:
    foreach: ${studies}
    do:
      cmd: chordae stage tune ${item}
      deps:
        - results/${item}/code/tune.json
        - results/${item}/prepare
        - results/${item}/pretrain
      params:
        - ${item}.data
        - ${item}.model
        - ${item}.train
        - ${item}.search
      outs:
        - results/${item}/tune: {persist: true}

  train:
    foreach: ${studies}
    do:
      cmd: chordae stage train ${item}
      deps:
        - results/${item}/code/train.json
        - results/${item}/prepare
        - results/${item}/pretrain
        - results/${item}/tune/chosen.json
      params:
        - ${item}.data
        - ${item}.model
        - ${item}.train
        - ${item}.variants
      outs:
        - results/${item}/train: {persist: true}

  predict:
    foreach: ${studies}
    do:
      cmd: chordae stage predict ${item}
      deps:
        - results/${item}/code/predict.json
        - results/${item}/prepare
        - results/${item}/train
      params:
        - ${item}.data
        - ${item}.prepare
        - ${item}.decision
      outs:
        - results/${item}/predictions: {persist: true}
        - results/${item}/model: {persist: true}

  evaluate:
    foreach: ${studies}
    do:
      cmd: chordae stage evaluate ${item}
      deps:
        - data/${item}  # for evaluate.readers
        - results/${item}/code/evaluate.json
        - results/${item}/ingest/source.json
        - results/${item}/prepare
        - results/${item}/tune
        - results/${item}/predictions
        - results/${item}/model
      params:
        - ${item}
      outs:
        - results/${item}/report: {persist: true}
      metrics:
        - results/${item}/metrics.json: {persist: true}

  register:
    foreach: ${studies}
    do:
      cmd: chordae stage register ${item}
      deps:
        - results/${item}/code/register.json
        - results/${item}/tune
        - results/${item}/train
        - results/${item}/predictions
        - results/${item}/model
        - results/${item}/report
      params:
        - ${item}
