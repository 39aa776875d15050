CREATE OR REPLACE FUNCTION `${project}.STG.parse_bool`(p_text STRING) RETURNS BOOL
OPTIONS (description = 'Parses yes or no, in English, in French or as 1 and 0. NULL if invalid.') AS (
  CASE
    WHEN LOWER(TRIM(p_text)) IN ('true', 't', 'yes', 'y', '1', 'vrai', 'oui') THEN TRUE
    WHEN LOWER(TRIM(p_text)) IN ('false', 'f', 'no', 'n', '0', 'faux', 'non') THEN FALSE
  END
);
