"""A study as a Ray job: what is sent, what runs on the head node, and how its results come back."""
