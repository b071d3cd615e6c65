"""From new data to a new champion: retraining, the gate, promotion and rollback."""
