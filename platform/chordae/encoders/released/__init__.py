"""The field's released models, each with the preprocessing that its authors gave it."""
