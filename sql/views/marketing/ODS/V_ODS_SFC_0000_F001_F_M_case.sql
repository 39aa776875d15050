-- A case is removed by a snapshot that lacks it and has no rejected row that could be it.
-- Talend's rows, which have no batch, count as a snapshot before the first.
CREATE OR REPLACE VIEW `${marketing}.ODS.V_ODS_SFC_0000_F001_F_M_case`
OPTIONS (description = 'The current complaints, one row per case.') AS
WITH snapshots AS (
  SELECT batch_id, ROW_NUMBER() OVER (ORDER BY extracted_at, landed_at) AS position
  FROM `${marketing}.STG.V_accepted_batches`
  WHERE feed = 'sfc_case'
),
rejects AS (
  SELECT DISTINCT position, JSON_VALUE(key, '$.id') AS id
  FROM `${marketing}.STG.get_rejected_keys`(TIMESTAMP '1970-01-01')
  INNER JOIN snapshots USING (batch_id)
  WHERE feed = 'sfc_case'
),
-- The snapshots in which every id was readable, newest first.
conclusive_snapshots AS (
  SELECT position, ROW_NUMBER() OVER (ORDER BY position DESC) AS age
  FROM snapshots
  WHERE position NOT IN (SELECT position FROM rejects WHERE id IS NULL)
),
-- How many consecutive ones of those, from the newest, rejected this id and so do not remove it.
recent_rejects AS (
  SELECT id, COUNTIF(age = reject_number) AS reject_count
  FROM (
    SELECT id, age, ROW_NUMBER() OVER (PARTITION BY id ORDER BY age) AS reject_number
    FROM rejects
    INNER JOIN conclusive_snapshots USING (position)
  )
  GROUP BY id
),
last_seen AS (
  SELECT ods.*, IFNULL(snapshots.position, 0) AS position
  FROM `${marketing}.ODS.ODS_SFC_0000_F001_F_M_case` AS ods
  LEFT JOIN snapshots ON snapshots.batch_id = ods.meta_batch_id
  WHERE ods.meta_batch_id IS NULL OR snapshots.position IS NOT NULL
  QUALIFY ROW_NUMBER() OVER (
    PARTITION BY ods.id ORDER BY snapshots.position DESC NULLS LAST, ods.meta_ods_insert_date DESC
  ) = 1
)
SELECT
  id, case_number, created_date, closed_date, status, type, reason, subject, gbu,
  meta_run_id, meta_execution_id, meta_business_date, meta_ods_insert_date, meta_batch_id
FROM last_seen
LEFT JOIN recent_rejects USING (id)
LEFT JOIN conclusive_snapshots ON conclusive_snapshots.age = IFNULL(recent_rejects.reject_count, 0) + 1
WHERE last_seen.position >= IFNULL(conclusive_snapshots.position, 0);
