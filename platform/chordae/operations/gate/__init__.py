"""The statistics that decide whether a challenger may replace the champion."""
