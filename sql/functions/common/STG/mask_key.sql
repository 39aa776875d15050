-- Sets the parts p_mask of the JSON key p_key to null, so that it equals the key of a rejected row in which those
-- parts are unreadable. p_mask comes from get_rejected_keys.
--   mask_key('{"date":"2024-01-31","site":"Lyon"}', 'date') = '{"date":null,"site":"Lyon"}'
CREATE OR REPLACE FUNCTION `${project}.STG.mask_key`(p_key STRING, p_mask STRING) RETURNS STRING AS (
  IF(p_mask = '', p_key, REGEXP_REPLACE(p_key, CONCAT('"(', p_mask, r')":"(?:[^"\\]|\\.)*"'), r'"\1":null'))
);
