"""Adapters for public ECG data sets."""

# Findings have one name in every data set, so that a model moves between them with no mapping.
# By that name: the SNOMED CT code of the PhysioNet Challenge, and the SCP-ECG statement of PTB-XL.
SHARED_FINDINGS = {
    "atrial_fibrillation": ("164889003", "AFIB"),
    "sinus_tachycardia": ("427084000", "STACH"),
    "sinus_bradycardia": ("426177001", "SBRAD"),
    "right_bundle_branch_block": ("59118001", "CRBBB"),
}
