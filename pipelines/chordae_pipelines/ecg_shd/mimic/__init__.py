"""The MIMIC-IV cohort of ECGs and the echocardiograms that followed them."""
