"""Who is in a study: the manifest, its checks and its splits."""
