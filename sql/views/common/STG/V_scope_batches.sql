CREATE OR REPLACE VIEW `${project}.STG.V_scope_batches`
OPTIONS (description = 'The newest accepted batch of each month, year or window, one row per feed and value.') AS
SELECT feed, scope_value, batch_id, extracted_at, landed_at
FROM `${project}.STG.V_accepted_batches`
CROSS JOIN UNNEST(SPLIT(scope)) AS scope_value
QUALIFY ROW_NUMBER() OVER (PARTITION BY feed, scope_value ORDER BY extracted_at DESC, landed_at DESC) = 1;
