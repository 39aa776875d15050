-- Marks the accepted batches p_batch_ids as REVERTED. The next run of each downstream job rebuilds its tables without
-- them. Idempotent; release_batch undoes it.
--   CALL STG.revert_batches(['5f0c…']);
--   1. Move each watermark back to where its first reverted batch started, so that the loader reads those rows again.
--   2. Mark the batches.
--   3. Validate again the later batches that are held or outdated, since a reverted batch may have been the reason.
CREATE OR REPLACE PROCEDURE `${project}.STG.revert_batches`(p_batch_ids ARRAY<STRING>)
BEGIN
  DECLARE v_has_quarantined BOOL;
  DECLARE v_error STRING DEFAULT (
    SELECT MIN(CASE
      WHEN state IS NULL THEN CONCAT('There is no batch ', batch_id, '. `deploy logs` shows the batch ids.')
      WHEN state NOT IN ('ACCEPTED', 'REVERTED') THEN CONCAT(
        'Batch ', batch_id, ' is ', LOWER(state), ', so it is not in DM. To drop it, run: deploy release ', batch_id,
        ' --discard'
      )
    END)
    FROM UNNEST(p_batch_ids) AS batch_id
    LEFT JOIN `${project}.STG.V_batches` USING (batch_id)
  );
  IF v_error IS NOT NULL THEN
    RAISE USING MESSAGE = v_error;
  END IF;

  -- Outside the transaction, since other plans update this table. Repeating it only reads the rows once more.
  -- A new meta_batch_id gives the watermark a new basis, as a manual update does: see V_watermarks.
  UPDATE `${project}.STG.incremental_loading` AS watermark
  SET
    meta_last_process_date = LEAST(watermark.meta_last_process_date, reverted.start_date),
    meta_batch_id = CONCAT('revert ', GENERATE_UUID())
  FROM (
    SELECT meta_file_name, IF(LOGICAL_OR(start_date IS NULL), NULL, MIN(start_date)) AS start_date
    FROM `${project}.STG.V_batch_cursors`
    WHERE batch_id IN UNNEST(p_batch_ids) AND state = 'ACCEPTED'
    GROUP BY meta_file_name
  ) AS reverted
  WHERE watermark.meta_file_name = reverted.meta_file_name;

  BEGIN TRANSACTION;
  FOR v_feed IN (
    WITH reverted AS (
      SELECT feed, MIN(loaded_at) AS first_loaded_at
      FROM `${project}.STG.V_accepted_batches`
      WHERE batch_id IN UNNEST(p_batch_ids)
      GROUP BY feed
    )
    SELECT
      feed,
      ARRAY_AGG(
        IF(state = 'ACCEPTED' AND batch_id IN UNNEST(p_batch_ids), batch_id, NULL) IGNORE NULLS
      ) AS reverted_ids,
      ARRAY_AGG(IF(state IN ('HELD', 'OUTDATED'), batch_id, NULL) IGNORE NULLS) AS requeued_ids
    FROM `${project}.STG.V_batch_states`
    INNER JOIN reverted USING (feed)
    WHERE loaded_at >= first_loaded_at
    GROUP BY feed
  ) DO
    INSERT INTO `${project}.STG.batch_events` (feed, batch_id, event, recorded_at)
    SELECT v_feed.feed, batch_id, 'REVERTED', CURRENT_TIMESTAMP() FROM UNNEST(v_feed.reverted_ids) AS batch_id
    UNION ALL
    SELECT v_feed.feed, batch_id, 'REQUEUED', CURRENT_TIMESTAMP() FROM UNNEST(v_feed.requeued_ids) AS batch_id;

    IF ARRAY_LENGTH(v_feed.requeued_ids) > 0 THEN
      CALL `${project}.STG.quarantine_batches`(NULL, v_feed.feed, v_feed.requeued_ids, v_has_quarantined);
    END IF;
  END FOR;
  COMMIT TRANSACTION;
END;
