-- Ends the transaction of a load procedure: records the outcome of each of p_batch_ids that is still pending,
-- quarantines the invalid ones, and writes the log. p_has_failed is whether a batch stays pending.
-- p_rejected_rows is NULL if every row reached ODS. Otherwise p_staged describes the staging table.
CREATE OR REPLACE PROCEDURE `${project}.STG.record_load`(
  p_run_id STRING,
  p_feed STRING,
  p_batch_ids ARRAY<STRING>,
  p_replaces_rows BOOL,
  p_accepted_rows INT64,
  p_rejected_rows INT64,
  p_staged ARRAY<STRUCT<batch_id STRING, staged_rows INT64, format_error STRING>>,
  OUT p_has_failed BOOL
)
BEGIN
  DECLARE v_now TIMESTAMP DEFAULT CURRENT_TIMESTAMP();  -- The start of the transaction.
  DECLARE v_incomplete_ids ARRAY<STRING>;
  DECLARE v_complete_rows INT64;
  DECLARE v_is_overwritten, v_has_quarantined, v_is_held BOOL;
  DECLARE v_row_count_error, v_format_errors, v_first_reject, v_quarantine_message STRING;

  SET p_has_failed = FALSE;
  IF p_rejected_rows IS NULL THEN
    INSERT INTO `${project}.STG.batch_events` (
      feed, batch_id, event, scope, extracted_at, landed_at, accepted_rows, rejected_rows, meta_run_id, recorded_at
    )
    SELECT feed, batch_id, 'IN_ODS', scope, extracted_at, landed_at, row_count, 0, p_run_id, CURRENT_TIMESTAMP()
    FROM `${project}.STG.V_pending_batches`
    WHERE feed = p_feed AND batch_id IN UNNEST(p_batch_ids);
  ELSE
    SET (v_incomplete_ids, v_row_count_error, v_complete_rows, v_format_errors, v_is_overwritten, v_first_reject) = (
      WITH batches AS (
        SELECT
          batch_id, source_name, landed_at, row_count, IFNULL(staged_rows, 0) AS staged_rows, format_error,
          state = 'PENDING' AND batch_id IN UNNEST(p_batch_ids) AS is_own,
          -- LOAD DATA runs outside the transaction, so a concurrent run can overwrite the staging table.
          staged_rows > 0 AND batch_id NOT IN UNNEST(p_batch_ids)
          AND (state = 'PENDING' OR loaded_at >= TIMESTAMP_SUB(v_now, INTERVAL 10 MINUTE)) AS is_concurrent
        FROM `${project}.STG.V_batches`
        LEFT JOIN UNNEST(p_staged) USING (batch_id)
        WHERE feed = p_feed
      )
      SELECT AS STRUCT
        ARRAY_AGG(IF(is_own AND staged_rows != row_count, batch_id, NULL) IGNORE NULLS),
        MIN(IF(is_own AND staged_rows != row_count, FORMAT(
          'The file has %d rows, but STG.batches records %d.', staged_rows, row_count
        ), NULL)),
        IFNULL(SUM(IF(is_own AND staged_rows = row_count AND format_error IS NULL, row_count, 0)), 0),
        STRING_AGG(
          IF(
            is_own AND staged_rows = row_count, CONCAT(source_name, ' (batch ', batch_id, ') failed: ', format_error),
            NULL
          ),
          '\n' ORDER BY landed_at
        ),
        LOGICAL_OR(is_concurrent),
        (
          SELECT `${project}.STG.describe_reject`(source_name, line, `column`, value, reason)
          FROM `${project}.STG.rejected_rows`
          WHERE meta_run_id = p_run_id AND rejected_at >= v_now AND batch_id IN UNNEST(p_batch_ids)
          ORDER BY reason = 'a totals row', source_name, line, raw
          LIMIT 1
        )
      FROM batches
    );
    ASSERT p_accepted_rows + p_rejected_rows = v_complete_rows
      AS 'The staging table changed while it was read. Run the plan again.';

    IF v_row_count_error IS NOT NULL THEN
      SET p_has_failed = TRUE;
      IF v_is_overwritten IS NOT TRUE THEN
        CALL `${project}.STG.record_load_failure`(
          p_run_id, v_incomplete_ids, ARRAY_LENGTH(p_batch_ids) = 1, v_row_count_error
        );
      END IF;
    END IF;

    INSERT INTO `${project}.STG.batch_events` (
      feed, batch_id, event, scope, extracted_at, landed_at, accepted_rows, rejected_rows, invalid_rows, message,
      meta_run_id, recorded_at
    )
    WITH rejects AS (
      SELECT batch_id, COUNT(*) AS rejected_rows, COUNTIF(reason != 'a totals row') AS invalid_rows
      FROM `${project}.STG.rejected_rows`
      WHERE meta_run_id = p_run_id AND rejected_at >= v_now AND batch_id IN UNNEST(p_batch_ids)
      GROUP BY batch_id
    )
    SELECT
      feed, batch_id, IF(format_error IS NULL, 'IN_ODS', 'FAILED'), scope, extracted_at, landed_at,
      IF(format_error IS NULL, row_count - IFNULL(rejected_rows, 0), NULL),
      IF(format_error IS NULL, IFNULL(rejected_rows, 0), NULL),
      invalid_rows, format_error, p_run_id, CURRENT_TIMESTAMP()
    FROM `${project}.STG.V_pending_batches`
    LEFT JOIN UNNEST(p_staged) USING (batch_id)
    LEFT JOIN rejects USING (batch_id)
    WHERE feed = p_feed AND batch_id IN UNNEST(p_batch_ids) AND IFNULL(staged_rows, 0) = row_count;
  END IF;

  IF @@row_count > 0 THEN
    IF p_replaces_rows OR p_rejected_rows > 0 THEN
      CALL `${project}.STG.quarantine_batches`(p_run_id, p_feed, p_batch_ids, v_has_quarantined);
    END IF;
    IF v_has_quarantined THEN
      SET (v_is_held, v_quarantine_message) = (
        SELECT AS STRUCT
          LOGICAL_OR(event = 'HELD'),
          STRING_AGG(CONCAT('Batch ', batch_id, ' is ', LOWER(event), '. ', message), '\n' ORDER BY event, batch_id)
        FROM `${project}.STG.batch_events`
        WHERE feed = p_feed AND event IN ('HELD', 'OUTDATED') AND batch_id IN UNNEST(p_batch_ids)
      );
    END IF;

    INSERT INTO `${project}.STG.log_tables` (
      meta_run_id, meta_source_system, meta_step, meta_status, meta_num_lines, meta_error_lines, message, logged_at
    )
    SELECT p_run_id, source_system, entry.*, CURRENT_TIMESTAMP()
    FROM `${project}.STG.V_pipeline_steps`
    CROSS JOIN UNNEST(ARRAY<STRUCT<step STRING, status STRING, row_count INT64, error_count INT64, message STRING>>[
      ('Bucket to Staging', 'OK', p_accepted_rows + IFNULL(p_rejected_rows, 0), 0, NULL),
      (
        'Staging to ODS',
        CASE WHEN v_format_errors IS NOT NULL THEN 'ERROR' WHEN v_is_held THEN 'HELD' ELSE 'OK' END,
        p_accepted_rows, IFNULL(p_rejected_rows, 0),
        NULLIF(
          ARRAY_TO_STRING(
            [v_format_errors, v_quarantine_message, CONCAT('First rejected row: ', v_first_reject)], '\n'
          ),
          ''
        )
      )
    ]) AS entry
    WHERE name = p_feed;
  END IF;
END;
