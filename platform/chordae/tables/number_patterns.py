"""Regular expressions for numbers. They lie apart from `numbers.py`, which imports pandas."""

EXPONENT = "(?:[eE][-+]?[0-9]+)?"
PLAIN = rf"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+){EXPONENT}"  # a number as a program writes it
