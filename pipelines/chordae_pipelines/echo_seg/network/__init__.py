"""The parts of the networks that model.py assembles."""
