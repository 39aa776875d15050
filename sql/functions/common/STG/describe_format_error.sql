-- Returns why the ambiguous cell p_ambiguous cannot be parsed, or NULL if it can. p_declared is the feed's value of
-- p_setting, or NULL. p_default_example is a cell that is valid only under p_default, and p_other_example one that is
-- valid only under the other value.
CREATE OR REPLACE FUNCTION `${project}.STG.describe_format_error`(
  p_setting STRING, p_declared STRING, p_default STRING,
  p_ambiguous STRING, p_default_example STRING, p_other_example STRING
) RETURNS STRING AS (
  CONCAT(
    p_ambiguous, ' is ambiguous, and ',
    CASE
      WHEN p_declared IS NOT NULL THEN CONCAT(
        IF(p_declared = p_default, p_other_example, p_default_example),
        ' contradicts ', p_setting, ' = "', p_declared, '". Correct the file or that setting'
      )
      WHEN p_default_example IS NULL AND p_other_example IS NULL
        THEN CONCAT('no other value in the file resolves it. Set ', p_setting)
      ELSE CONCAT(p_default_example, ' contradicts ', p_other_example, '. Correct the file, or set ', p_setting)
    END
  )
);
