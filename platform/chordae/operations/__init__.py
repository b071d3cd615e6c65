"""What happens to a registered model: the gate, retraining, serving, drift, transport and jobs."""
