CREATE OR REPLACE VIEW `${project}.STG.V_status`
OPTIONS (
  description = 'One row per plan, feed and job of this project: its health and, for a problem, the command that fixes it.'
) AS
WITH checks AS (
  SELECT
    feed AS name,
    MAX(IF(status = 'OK', checked_at, NULL)) AS checked_at,
    MAX(IF(status = 'ERROR', checked_at, NULL)) AS loader_error_at,
    MAX_BY(IFNULL(message, 'The loader failed.'), IF(status = 'ERROR', checked_at, NULL)) AS loader_error
  FROM `${project}.STG.feed_checks`
  GROUP BY feed
),
batches AS (
  SELECT
    feed AS name,
    MAX(loaded_at) AS loaded_at,
    COUNTIF(state = 'PENDING') AS pending_count,
    MIN(IF(state = 'PENDING', landed_at, NULL)) AS pending_since,
    COUNTIF(state = 'HELD' AND needs_attention) AS held_count,
    COUNTIF(state = 'FAILED' AND needs_attention) AS failed_count,
    ARRAY_AGG(
      IF(needs_attention, STRUCT(state, batch_id, source_name, message), NULL)
      IGNORE NULLS ORDER BY state = 'OUTDATED', landed_at LIMIT 1
    )[SAFE_OFFSET(0)] AS blocked_batch
  FROM `${project}.STG.V_batches`
  GROUP BY feed
),
rejects AS (
  SELECT feed AS name, COUNT(*) AS reject_count
  FROM `${project}.STG.get_open_rejects`(TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 7 DAY))
  GROUP BY feed
),
-- A job's successful run logs the violations of its `warning` assertions as meta_error_lines.
logs AS (
  SELECT
    job_name,
    MAX(IF(meta_status = 'ERROR', logged_at, NULL)) AS error_at,
    MAX_BY(IFNULL(message, 'The step failed.'), IF(meta_status = 'ERROR', logged_at, NULL)) AS error,
    MAX(IF(meta_status = 'OK', logged_at, NULL)) AS committed_at,
    MAX_BY(IF(meta_error_lines > 0, message, ''), IF(meta_status = 'OK', logged_at, NULL)) AS warning
  FROM `${project}.STG.run_jobs`
  INNER JOIN `${project}.STG.log_tables` USING (meta_run_id)
  WHERE meta_start_date >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 35 DAY)
    AND logged_at >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 35 DAY)
    AND (meta_step = 'ODS to DM' OR meta_status = 'ERROR' AND meta_step != 'Source to Bucket')
  GROUP BY job_name
),
applied AS (
  SELECT target AS name, MAX(recorded_at) AS applied_at
  FROM `${project}.STG.batch_events`
  WHERE event IN ('APPLIED', 'WITHDRAWN')
  GROUP BY target
),
backlog AS (
  SELECT job_name AS name, COUNT(landed_at) AS pending_count, MIN(landed_at) AS pending_since
  FROM `${project}.STG.V_job_backlog`
  GROUP BY job_name
),
steps AS (
  SELECT
    kind, name, pipeline, is_unconditional, expected_every_hours, loader, blocked_batch, error_at, error,
    loader_error_at, loader_error,
    IF(kind = 'job', NULLIF(warning, ''), NULL) AS warning,
    IF(is_unconditional, committed_at, COALESCE(checked_at, applied_at)) AS succeeded_at,
    IF(is_unconditional, committed_at, COALESCE(loaded_at, applied_at)) AS loaded_at,
    COALESCE(batches.pending_count, backlog.pending_count, 0) AS pending_count,
    COALESCE(batches.pending_since, backlog.pending_since) AS pending_since,
    IFNULL(held_count, 0) AS held_count,
    IFNULL(failed_count, 0) AS failed_count,
    IFNULL(reject_count, 0) AS reject_count,
    CONCAT('deploy run ', pipeline) AS run_command
  FROM `${project}.STG.V_pipeline_steps`
  LEFT JOIN checks USING (name)
  LEFT JOIN batches USING (name)
  LEFT JOIN rejects USING (name)
  LEFT JOIN applied USING (name)
  LEFT JOIN backlog USING (name)
  LEFT JOIN logs USING (job_name)
  WHERE kind IN ('feed', 'job')
),
evaluated AS (
  SELECT
    steps.*,
    CASE
      WHEN IF(
        kind = 'feed',
        error_at >= pending_since,
        (is_unconditional OR pending_count > 0) AND error_at >= IFNULL(succeeded_at, error_at)
      ) THEN STRUCT(1 AS priority, 'ERROR' AS status, error AS problem, run_command AS fix)
      WHEN loader_error_at >= IFNULL(succeeded_at, loader_error_at) THEN (1, 'ERROR', loader_error, loader)
      WHEN blocked_batch.state IS NOT NULL
        THEN (
          2,
          blocked_batch.state,
          CONCAT(blocked_batch.source_name, ': ', blocked_batch.message),
          CONCAT('deploy release ', blocked_batch.batch_id, IF(blocked_batch.state = 'OUTDATED', ' --discard', ''))
        )
      -- The grace period is a quarter of the interval, between an hour and a day.
      WHEN expected_every_hours IS NOT NULL AND IFNULL(
        TIMESTAMP_DIFF(CURRENT_TIMESTAMP(), succeeded_at, MINUTE) / 60
        > expected_every_hours + LEAST(GREATEST(expected_every_hours / 4, 1), 24),
        TRUE
      ) THEN (
        3,
        'STALE',
        CASE
          WHEN kind = 'job' THEN 'The job has not run within its expected interval. Check the schedule.'
          WHEN succeeded_at IS NULL THEN 'The loader has not run yet.'
          ELSE 'The loader has stopped running. Check its cron line.'
        END,
        COALESCE(loader, run_command)
      )
      WHEN pending_since < TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 2 HOUR)
        THEN (4, 'BACKLOG', 'Batches have waited over two hours. Check the schedule.', run_command)
      WHEN warning IS NOT NULL THEN (5, 'WARNING', warning, CONCAT('deploy logs ', name, ' --problems'))
      WHEN pending_count > 0 THEN (6, 'PENDING', NULL, run_command)
      ELSE (7, 'OK', NULL, NULL)
    END AS health,
    IF(
      loader_error_at >= IFNULL(error_at, loader_error_at),
      STRUCT(loader_error_at AS logged_at, loader_error AS message),
      (error_at, IF(error_at IS NULL, NULL, error))
    ) AS latest_error
  FROM steps
),
-- Each step counts for its own row and for its plan's, which has the worst health of its steps.
subjects AS (
  SELECT
    subject.kind,
    subject.name,
    pipeline,
    ARRAY_AGG(health ORDER BY health.priority, evaluated.name LIMIT 1)[OFFSET(0)] AS health,
    MAX(succeeded_at) AS succeeded_at,
    MIN(expected_every_hours) AS expected_every_hours,
    MAX(loaded_at) AS loaded_at,
    SUM(pending_count) AS pending_count,
    SUM(held_count) AS held_count,
    SUM(failed_count) AS failed_count,
    SUM(reject_count) AS reject_count,
    ARRAY_AGG(latest_error ORDER BY latest_error.logged_at DESC, evaluated.name LIMIT 1)[OFFSET(0)] AS latest_error
  FROM evaluated
  CROSS JOIN UNNEST([STRUCT(evaluated.kind, evaluated.name), ('plan', pipeline)]) AS subject
  GROUP BY subject.kind, subject.name, pipeline
)
SELECT
  kind,
  name,
  pipeline AS plan,
  health.status,
  health.status NOT IN ('OK', 'PENDING', 'WARNING') AS needs_person,
  succeeded_at AS last_success_at,
  ROUND(TIMESTAMP_DIFF(CURRENT_TIMESTAMP(), succeeded_at, SECOND) / 3600, 2) AS age_hours,
  expected_every_hours,
  loaded_at AS last_data_at,
  pending_count AS pending_batches,
  held_count AS held_batches,
  failed_count AS failed_batches,
  reject_count AS rejected_rows_7d,
  latest_error.logged_at AS last_error_at,
  latest_error.message AS last_error,
  health.problem,
  CONCAT(health.fix, IF('${env}' = 'local', '', ' --env ${env}')) AS fix
FROM subjects;
