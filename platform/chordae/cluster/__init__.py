"""Ray, and the storage that a cluster's machines share."""
