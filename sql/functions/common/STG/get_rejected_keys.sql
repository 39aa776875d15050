-- Returns the keys of the rows that batches extracted since p_since rejected. `mask` lists a key's unreadable parts.
-- A rejected row could be any key that matches its readable parts: join on key = mask_key(candidate, mask).
-- A totals row is not a record, so it has no key. In a row with more cells than its header, the key's cells may be
-- shifted, so no part of its key counts as readable.
CREATE OR REPLACE TABLE FUNCTION `${project}.STG.get_rejected_keys`(p_since TIMESTAMP) AS (
  SELECT DISTINCT feed, batch_id, key, ARRAY_TO_STRING(REGEXP_EXTRACT_ALL(key, r'"(\w+)":null'), '|') AS mask
  FROM (
    SELECT feed, batch_id, IF(
      reason LIKE 'has % cells under a header%', REGEXP_REPLACE(key, r'"(\w+)":"(?:[^"\\]|\\.)*"', r'"\1":null'), key
    ) AS key
    FROM `${project}.STG.rejected_rows`
    -- A row is rejected after it was extracted. One day allows for the source's clock skew.
    WHERE rejected_at >= TIMESTAMP_SUB(GREATEST(p_since, TIMESTAMP '1970-01-01'), INTERVAL 1 DAY)
      AND reason != 'a totals row'
  )
);
