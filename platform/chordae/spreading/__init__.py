"""Work on the nodes of a Ray cluster, which share no disk and may die."""
