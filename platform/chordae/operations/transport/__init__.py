"""External validation: a frozen model on another site's cohort."""
