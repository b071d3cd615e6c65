"""What a `Method` may add. It does so by having the methods of one of these protocols."""
