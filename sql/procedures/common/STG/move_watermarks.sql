-- Advances the watermarks of p_pipeline's feeds to what is in ODS. It needs no state from the run that loaded the rows,
-- so the next run completes an interrupted one. Call it outside a transaction: users and other plans update this table.
CREATE OR REPLACE PROCEDURE `${project}.STG.move_watermarks`(p_pipeline STRING)
BEGIN
  UPDATE `${project}.STG.incremental_loading` AS watermark
  SET meta_last_process_date = due.safe_date, meta_batch_id = due.safe_batch_id
  FROM (
    SELECT meta_file_name, meta_last_process_date, safe_date, safe_batch_id
    FROM `${project}.STG.V_watermarks`
    INNER JOIN `${project}.STG.V_pipeline_steps` ON name = feed
    WHERE pipeline = p_pipeline AND is_due
  ) AS due
  WHERE watermark.meta_file_name = due.meta_file_name
    AND watermark.meta_last_process_date IS NOT DISTINCT FROM due.meta_last_process_date;
END;
