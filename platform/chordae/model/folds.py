"""The development folds that a member does not train on."""
