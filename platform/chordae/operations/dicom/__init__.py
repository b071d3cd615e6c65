"""`predict --dicom`: masks as DICOM SEG, and other results as TID 1500 structured reports."""
