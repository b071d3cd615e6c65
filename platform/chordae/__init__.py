"""MLOps for clinical models on ultrasound and ECG."""
