-- The meta_run_id of step p_step in the pipeline call p_call_id.
CREATE OR REPLACE FUNCTION `${project}.STG.get_run_id`(p_call_id STRING, p_step STRING) RETURNS STRING AS (
  TO_HEX(MD5(CONCAT(p_call_id, p_step)))
);
