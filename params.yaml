lung-mil:
  pipeline: lung-mil
  data:
    dataset: manifest
    labels: [finding]
    covariates: [age, sex, temperature, crp, hospital]
    missing_codes: []  # numbers that stand for a missing covariate, such as -99
    ranges: {age: [0, 120], temperature: [30, 45]}  # [low, high] by covariate
    max_unreadable: 0.01
  split:
    by: patient  # or time, or site
    test_share: 0.2
    folds: 5
    seed: 0
  prepare:
    frames: 2
    size: 224  # a ViT with patches of 14 needs 112 or 224
    precision: fp32
  model:
    encoder: {choose: [resnet18.a1_in1k]}  # choose, uniform and log_uniform leave a value to the search
    features: output  # output or depth_bands
    normaliser: {choose: [standardise, none, batch_norm, layer_norm]}
    hidden: 64
    penalty: null
    balanced: false
    inputs: images  # or clinical, average or early
    clinical: [age, sex, temperature, crp]
  train:
    learning_rate: {log_uniform: [1e-4, 1e-2]}
    epochs: 30
    batch_size: 16
    weight_decay: 0.01
    schedule: cosine
    patience: null  # early stopping takes one more fold away from training
    seeds: [0]
    precision: fp32
    workers: 1
    accumulation: 1
    zero_stage: 1
  search:
    trials: 8
    min_epochs: 10
    grid: [encoder, normaliser]  # choices, such as encoder, whose every combination is also trained and compared
  variants:
    clinical:
      model: {inputs: clinical}
  decision:
    sensitivity: 0.9
  evaluate:
    by: [sex, age, hospital]
    contrasts:
      - [main, clinical]
    bootstrap: 2000
  gate:  # what `chordae retrain` asks of a challenger
    approval: false  # true: a version that passes waits for `chordae promote`
    alpha: 0.05  # the chance, over all looks, of passing a model that is worse by a margin
    auroc_margin: 0.05
    calibration_error: 0.3
    sensitivity_floor: null  # null: 0.1 under decision.sensitivity
    dice_margin: 0.03  # for segmentation
    hd95_margin: 1.0
echo-hmil:
  pipeline: echo-hmil
  data:
    dataset: manifest
    labels: [diagnosis]
    classes: {diagnosis: [Normal, VSD, ASD, PDA]}  # by label, in order, with the normal class first
    covariates: [age, sex, quality]
    max_unreadable: 0.01
  split:
    by: patient  # or time, or site
    test_share: 0.3
    folds: 4  # the first is the validation set, which fixes the threshold
    seed: 0
  prepare:
    frames: 8  # stored for each clip, evenly spaced
    size: 32
    mask: all  # remove burned-in text; or none
    precision: fp32
  model:
    backbone: r2plus1d_18  # motion:ENCODER, any encoder, r2plus1d_18, swin3d_t or x3d_m
    fine_tune: null  # null freezes an encoder; or last_layers, lora or all
    narrow: true  # a video backbone has fewer and thinner layers, for a CPU
    weights: null  # for a video backbone: kinetics400, hf:OWNER/MODEL/FILE, or a file
    clips: 6  # K, drawn for each examination in each epoch
    frames: 4  # T
    pooling: attention  # or mean, or single
    attention_width: 32
    head: hierarchical  # or flat
    subtype_weight: 1.0  # lambda
    clips_at_once: 32
    rotation: 0
    zoom: 0
    brightness: 0
    gamma: 0
  train:
    learning_rate: 3e-3
    epochs: 15
    batch_size: 8
    weight_decay: 0.01
    decay_norms_and_biases: true
    clip_norm: null
    schedule: cosine
    warmup_epochs: 1
    fold_models: 1
    precision: fp32
    workers: 1
    threads: 1
    accumulation: 1
    zero_stage: 1
  search: {}
  variants:
    single-clip:
      model: {pooling: single}
      train: {epochs: 60}  # so that it sees as many clips as main does
  decision:
    sensitivity: 0.95
  evaluate:
    by: [quality]
    contrasts:
      - [main, single-clip]
    readers: readers.csv  # a table of exam_id, reader and call, in this study's data folder
    bootstrap: 1000
  gate:  # what `chordae retrain` asks of a challenger
    approval: false  # true: a version that passes waits for `chordae promote`
    alpha: 0.05  # the chance, over all looks, of passing a model that is worse by a margin
    auroc_margin: 0.05
    calibration_error: 0.3
    sensitivity_floor: null  # null: 0.1 under decision.sensitivity
    dice_margin: 0.03  # for segmentation
    hd95_margin: 1.0
ecg-shd:
  pipeline: ecg-shd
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
    unknown_labels: true  # an empty label is masked in the loss, and left out of its own figures
    covariates: [age, age_group, sex, care_setting, ventricular_rate, pr_interval, qrs_duration, qt_corrected]
    missing_codes: []  # numbers that stand for a missing covariate, such as -99
    ranges: {}  # [low, high] by covariate
    max_unreadable: 0.01
  split:
    by: patient  # or time, or site
    test_share: 0.2
    folds: 5
    seed: 0
  prepare:
    longest_gap: 0.1  # seconds of missing samples that are bridged; a longer run excludes the ECG
    flat_below: 0.01  # mV from peak to peak; a flatter lead excludes the ECG
    amplitude_range: [0.1, 30]  # mV from peak to peak, of the largest lead
  model:
    architecture: echonext-mini  # compact or echonext-mini
    width: 8
    blocks: [1, 1, 1, 1]
    dropout: 0.1
    crop_seconds: null  # null takes the whole ECG, which suits a label that one beat can decide
    lead_gain: 0  # 0 suits a label that is defined by a voltage
    balanced: true
    tabular: [sex, age, ventricular_rate, pr_interval, qrs_duration, qt_corrected]  # any of sex, age, ventricular_rate, atrial_rate, pr_interval, qrs_duration, qt_corrected
    exclude: [minors, unknown_age_or_sex]  # any of minors, unknown_age_or_sex, paced, poor_quality, no_measurements
  train:
    learning_rate: {log_uniform: [1e-3, 1e-2]}  # choose, uniform and log_uniform leave a value to the search
    epochs: 6
    batch_size: 16
    weight_decay: 0.01
    decay_norms_and_biases: true
    clip_norm: null
    weight_averaging: null
    schedule: cosine
    warmup_epochs: 1
    patience: null  # early stopping takes one more fold away from training
    fold_models: 1  # null trains one model for every fold
    seeds: [0]
    precision: fp32
    workers: 1
    threads: 1  # more are faster on idle cores, and several times slower on busy ones
    accumulation: 1
    zero_stage: 1
  search:
    trials: 2
    min_epochs: 2
  variants: {}
  decision:
    sensitivity: 0.9
  evaluate:
    by: [sex, age_group, care_setting]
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
echo-seg:
  pipeline: echo-seg
  data:
    dataset: manifest
    labels: []
    masks: {label: 1, others: [2, 3]}  # a mask's values: what to segment, and what counts as background
    covariates: [age, sex]
    max_unreadable: 0.01
  split:
    by: patient  # or time, or site
    test_share: 0.4
    folds: 6  # the first is the validation set
    seed: 0
  prepare:
    size: 64  # frames are stretched to this square
    mask: all  # remove burned-in text; or none
  pretrain:  # only for cisr
    epochs: 3
    batch_size: 4  # examinations
    learning_rate: 2e-3
    frames: 2  # of each view, in each epoch
  model:
    network: cisr  # pretrained, cisr, u-net, or one of MONAI's, as monai:SegResNet
    encoder: resnet18.a1_in1k  # any timm model
    encoder_rate: 1.0  # as a multiple of train.learning_rate; lower it for a transformer
    decoder_widths: [32, 64, 96]  # a fourth level takes in the encoder's last stage
    context_frames: 16  # on either side in a video: enough to span a contraction
    frames: 4  # of a view, in a training clip
    rotation: 12
    flip: 0
    brightness: 0.25
    zoom: 0.08
    gamma: 0
    test_views: false
    pretraining: frequency  # this and the rest are for cisr and u-net
    tsg: true
    stg: true
    widths: [24, 48, 64, 96]
    depths: [1, 1, 1, 1]
    kernels: [7, 7, 5, 3]
    focus_depths: [1, 1]
    focus_kernels: [3, 5]
    expansion: 2
    unet_widths: [8, 16, 32, 64, 128]
  train:
    learning_rate: 5e-3
    weight_decay: 0.05
    decay_norms_and_biases: true
    clip_norm: null
    epochs: 12
    warmup_epochs: 1
    schedule: cosine
    batch_size: 2  # examinations, each with a clip of up to two views
    patience: 12  # null keeps the last epoch; a number sets a second fold aside to choose one
    fold_models: 1
    precision: fp32
    workers: 1
    threads: 1
    zero_stage: 1
  search: {}
  variants:
    u-net:
      model: {network: u-net}
  decision: {}
  evaluate:
    by: []  # besides view, phase and quality
    contrasts:
      - [main, u-net]
    bootstrap: 2000
  gate:  # what `chordae retrain` asks of a challenger
    approval: false  # true: a version that passes waits for `chordae promote`
    alpha: 0.05  # the chance, over all looks, of passing a model that is worse by a margin
    auroc_margin: 0.05
    calibration_error: 0.3
    sensitivity_floor: null  # null: 0.1 under decision.sensitivity
    dice_margin: 0.03  # for segmentation
    hd95_margin: 1.0
