"""The record of a model's gate decisions and champions, kept in MLflow, and the locks around it."""
