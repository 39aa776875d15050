-- Parses a date with an English or French month name: 31 Jan 2024, 31-janv.-24, Wednesday, January 31st, 2024.
-- The patterns avoid \pL, which takes milliseconds to compile wherever this function is expanded.
CREATE OR REPLACE FUNCTION `${project}.STG.parse_named_date`(p_date_part STRING) RETURNS DATE AS (
  `${project}.STG.parse_iso_date`(
    REGEXP_REPLACE(
      REGEXP_REPLACE(LOWER(p_date_part), r'^([a-zà-ÿ]+\.?[ /-]+\d{4})$', r'1 \1'),
      CONCAT(
        r'^(?:[a-zà-ÿ]+\.?,? +)?',
        r'(?:(\d{1,2})(?:st|nd|rd|th|er)?[ ./-]*[a-zà-ÿ]+|[a-zà-ÿ]+\.? *(\d{1,2})(?:st|nd|rd|th)?[ ,])',
        r'[ ,./-]*(\d{4}|\d\d)$'
      ),
      CONCAT(
        r'\3-',
        REGEXP_EXTRACT(
          CONCAT(
            ' jan1 january1 janv1 janvier1 feb2 february2 fév2 févr2 février2 fevr2 fevrier2 mar3 march3 mars3',
            ' apr4 april4 avr4 avril4 may5 mai5 jun6 june6 juin6 jul7 july7 juil7 juillet7',
            ' aug8 august8 août8 aout8 sep9 sept9 september9 septembre9 oct10 october10 octobre10',
            ' nov11 november11 novembre11 dec12 december12 déc12 décembre12 decembre12'
          ),
          CONCAT(' ', REGEXP_EXTRACT(LOWER(p_date_part), r'([a-zà-ÿ]{3,})(?:[^a-zà-ÿ]|st|nd|rd|th)*$'), r'(\d+)')
        ),
        r'-\1\2'
      )
    )
  )
);
