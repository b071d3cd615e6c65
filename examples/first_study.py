"""A first study, from a manifest to predictions. Run it as a script, or cell by cell as a notebook."""

# %% Two synthetic cohorts stand in for your own: each is a manifest.csv and the videos that it lists.
from pathlib import Path

import chordae
from chordae_pipelines.lung_mil.synthetic import synthesise

synthesise(Path("cohort"), patients=40)
synthesise(Path("new-patients"), patients=4, seed=1)

# %% Make a workspace. Its params.yaml has every parameter, to be edited before the next cell.
study = chordae.init("lungs", pipeline="lung-mil", data="cohort/manifest.csv", label="finding")

# %% Split, search, train, evaluate and register. A notebook shows the report.
result = study.run()
result  # noqa: B018

# %% The report's figures are a DataFrame, and so are result.predictions.
print(result.metrics.query("split == 'test' and metric == 'auroc' and subgroup == 'all'"))

# %% Score new patients from their raw files.
predictions = chordae.load("lung-mil@champion", workspace="lungs").predict("new-patients")
print(predictions)
