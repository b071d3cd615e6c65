"""The self-contained HTML report, and the aggregate tables beside it."""
