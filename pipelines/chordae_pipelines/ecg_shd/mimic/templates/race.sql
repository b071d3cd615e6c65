-- Values are grouped before they are counted, so that two spellings of one group add up.
WITH recorded AS (
    SELECT subject_id, upper(trim(race)) AS value, admittime AS time FROM admissions
    UNION ALL SELECT subject_id, upper(trim(race)), intime FROM edstays
), grouped AS (
    SELECT subject_id, time, CASE
        WHEN value LIKE 'WHITE%' THEN 'White'
        WHEN value LIKE 'BLACK%' THEN 'Black'
        WHEN value LIKE 'HISPANIC%' OR value = 'SOUTH AMERICAN' THEN 'Hispanic'
        WHEN value LIKE 'ASIAN%' THEN 'Asian'
        WHEN coalesce(value, '') IN ('', 'UNKNOWN', 'UNABLE TO OBTAIN', 'PATIENT DECLINED TO ANSWER') THEN 'Unknown'
        ELSE 'Other' END AS race
    FROM recorded
)
SELECT subject_id AS patient_id, race FROM grouped GROUP BY subject_id, race
QUALIFY 1 = row_number() OVER (
    PARTITION BY subject_id ORDER BY race = 'Unknown', count(*) DESC, max(time) DESC NULLS LAST, race
)
