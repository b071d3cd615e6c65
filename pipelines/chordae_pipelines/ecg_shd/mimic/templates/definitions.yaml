# The cohort and the labels of MIMIC-IV, harmonised with EchoNext's. docs/methods/mimic-iv.md explains each kind of rule.
# Text is matched in any letter case. A label whose rule has no value, since its fields are absent, is negative.

format: 1
# With calendar_days, an echocardiogram earlier on the ECG's day counts too. The paper has the ECG first.
link: {days: 365, direction: after, one_a_patient: true, calendar_days: false}
windows: [30, 90, 180]  # shorter links, for the sensitivity analysis

eligible:
  test_type: tte
  all_of: [lvef]
  one_of: [aortic_stenosis, aortic_regurg, mitral_regurg, tricuspid_regurg, pulm_regurg]
  # A valve is prosthetic where an avr_, mvr_, tvr_ or pvr_structure<N> field is not "native", or where:
  leaflet_fields: [av_leaflets, mv_leaflets, tv_leaflets, pv_leaflets]
  prosthetic_words: [prosthe, mechanical, tissue valve, annuloplasty, tavr]

# Numeric fields and their plausible ranges. A value outside its range is absent.
ranges:
  lvef: [0, 100]
  lvef_upper: [0, 100]
  biplane_lvef: [0, 100]
  lvef_3d: [0, 100]
  septal_thickness: [0.3, 3]
  inf_lat_thickness: [0.3, 3]
  av_pk_vel: [0, 8]
  av_mean_grad: [0, 150]
  av_area_continuity: [0.1, 8]
  tapse: [0.5, 40]
  tr_mmhg: [0, 150]
  tr_velocity: [0, 10]
  ivc_diam: [0, 5]

# Each may use the fields, and the quantities above it.
quantities:
  lvef_midpoint: {mean_of: [lvef, lvef_upper]}
  best_lvef: {first_of: [biplane_lvef, lvef_3d, lvef_midpoint]}
  wall_thickness: {largest_of: [septal_thickness, inf_lat_thickness]}
  tapse_cm:
    first_of:
      - {of: tapse, within: [0.5, 4]}
      - {of: tapse, within: [5, 40], divided_by: 10}
  right_atrial_pressure:
    first_of:
      - {when: {text: ivc, holds: ["(5-10mmHg)"]}, then: 8}
      - {when: {text: ivc, holds: ["(10-15mmHg)"]}, then: 13}
      - {when: {text: ivc, holds: ["(>15mmHg)", dilated]}, then: 20}
      - {when: {text: ivc, holds: [NL IVC]}, then: 3}
      - {when: {text: ivc, holds: ["RA <10mmHg"]}, then: 5}
      - {when: {of: ivc_diam, above: 2.1}, then: 15}
      - 3
  graded_stenosis: &moderate_or_worse
    text: aortic_stenosis
    starts_with: [mod]
    holds: [sever, torrential]
    unless_starts_with: [mild, none]
  rv_described:
    any_of:
      - all_of:
          - {text: rv_function, starts_with: [mod], holds: [moderate, sever], unless_starts_with: [mild]}
          - {text: rv_function, holds: [hypo]}
      - {text: rv_function, holds: [depress]}

# `reference` is the prevalence that the external validation found. `shd` is positive where any label is.
composite: {name: shd, reference: 0.472}
labels:
  lvef_lte_45:
    rule: {of: best_lvef, at_most: 45}
    reference: 0.160
    alternatives:
      Midpoint only: {of: lvef_midpoint, at_most: 45}
      Lower bound: {of: lvef, at_most: 45}
  lvwt_gte_13:
    rule: {of: wall_thickness, at_least: 1.3}
    reference: 0.224
    alternatives:
      Septum of 1.5 cm or more: {of: septal_thickness, at_least: 1.5}
      Graded moderate or severe: {<<: *moderate_or_worse, text: lv_wall_thickness}
  aortic_stenosis:
    rule:
      first_of:
        - graded_stenosis
        - any_of:
            - {of: av_pk_vel, at_least: 3}
            - {of: av_mean_grad, at_least: 20}
            - {of: av_area_continuity, at_most: 1.5}
    reference: 0.051
    alternatives:
      Graded field only: graded_stenosis
  aortic_regurgitation:
    rule: {<<: *moderate_or_worse, text: aortic_regurg}
    reference: 0.015
  mitral_regurgitation:
    rule: {<<: *moderate_or_worse, text: mitral_regurg}
    reference: 0.088
  tricuspid_regurgitation:
    rule: {<<: *moderate_or_worse, text: tricuspid_regurg}
    reference: 0.103
  pulmonic_regurgitation:
    rule: {text: pulm_regurg, holds: [significant, sever]}
    reference: 0.016
  rv_dysfunction:
    rule: rv_described
    reference: 0.058
    alternatives:
      With TAPSE under 1.7 cm: {any_of: [rv_described, {of: tapse_cm, below: 1.7}]}
    without:
      Without unassessable ventricles: {text: rv_function, holds: [RV not well seen, Cannot assess RV function]}
  pericardial_effusion:
    rule:
      text: pericardial_effusion
      starts_with: [moderate]
      holds: [large]
      unless_starts_with: [small]
      unless_holds: [fat pad]
    reference: 0.006
  pasp_gte_45:
    rule: {of: {sum_of: [tr_mmhg, right_atrial_pressure]}, at_least: 45}
    reference: 0.108
    alternatives:
      Atrial pressure fixed at 3: {of: {sum_of: [tr_mmhg, 3]}, at_least: 45}
      Atrial pressure fixed at 5: {of: {sum_of: [tr_mmhg, 5]}, at_least: 45}
      Atrial pressure fixed at 10: {of: {sum_of: [tr_mmhg, 10]}, at_least: 45}
      Graded moderate or severe: {<<: *moderate_or_worse, text: phtn_severity}
  tr_max_gte_32:
    rule: {of: tr_velocity, at_least: 3.2}
    reference: 0.127
    alternatives:
      Gradient of 40.96 mmHg or more: {of: tr_mmhg, at_least: 40.96}
