-- Where the patient was at the time of each ECG, in order of precedence.
SELECT id, CASE
    WHEN EXISTS (FROM icustays WHERE subject_id = patient_id AND time BETWEEN intime AND outtime)
        THEN 'Intensive care'
    WHEN EXISTS (FROM edstays WHERE subject_id = patient_id AND time BETWEEN intime AND outtime)
        THEN 'Emergency department'
    WHEN EXISTS (FROM admissions WHERE subject_id = patient_id AND time BETWEEN admittime AND dischtime)
        THEN 'Inpatient ward'
    WHEN EXISTS (
        FROM admissions
        WHERE subject_id = patient_id AND date_diff('day', time, admittime) IN (0, 1)
          AND regexp_matches(admission_type, 'EMER|URGENT|OBSERVATION', 'i')
    ) THEN 'Acute presentation'
    ELSE 'Outpatient' END AS encounter
FROM ecgs
