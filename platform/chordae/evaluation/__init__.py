"""Statistics for any model's predictions. Nothing here imports torch, Ray, MLflow or the report."""
