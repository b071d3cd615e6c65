-- One row an ECG, with its intervals from the fiducial points. The cart writes 29999 for a point that it
-- did not find, which no range below admits.
WITH reported AS (
    SELECT study_id, bandwidth, filtering, concat_ws(' | ', *COLUMNS('^report_\d+$')) AS report,
           CASE WHEN rr_interval BETWEEN 300 AND 2000 THEN rr_interval END AS rr,
           CASE WHEN 0 <= p_onset AND p_onset < qrs_onset AND qrs_onset <= 1000 THEN qrs_onset - p_onset END AS pr,
           CASE WHEN 0 <= qrs_onset AND qrs_onset < qrs_end AND qrs_end <= 2000 THEN qrs_end - qrs_onset END AS qrs,
           CASE WHEN 0 <= qrs_onset AND qrs_onset < t_end AND t_end <= 2000 THEN t_end - qrs_onset END AS qt
    FROM machine_measurements
)
SELECT record_list.study_id AS id, subject_id AS patient_id, ecg_time AS time, path,
       anchor_age + year(ecg_time) - anchor_year AS age,
       CASE upper(gender) WHEN 'M' THEN 'male' WHEN 'F' THEN 'female' END AS sex,
       60000 / rr AS ventricular_rate, pr AS pr_interval, qrs AS qrs_duration,
       qt / sqrt(rr / 1000) AS qt_corrected,  -- Bazett's formula
       bandwidth, filtering,
       reported.study_id IS NOT NULL AS measured, report
FROM record_list LEFT JOIN patients USING (subject_id) LEFT JOIN reported USING (study_id)
