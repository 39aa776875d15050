name: numbers parse in every supported format
steps:
  - sql: |
      SELECT text, STG.parse_number(text, '.') AS point, STG.parse_number(text, ',') AS comma
      FROM UNNEST([
        '12.5', '12,5', ' 7 ', '1 234,5', '1\u202f234,5', "1'234.5", '1,234.5', '1.234,5', '1,234,567', '1 234,567',
        '85%', '12,5 %', '12.50-', '(12.50)', '−3', '€ 12', '-12,5 €', '1,234', '1.234', '0,123', '1.234E0',
        '1,5E+03', '.5', '+4'
      ]) AS text
    rows:
      - {point: 12.5, comma: 12.5}
      - {point: 12.5, comma: 12.5}
      - {point: 7, comma: 7}
      - {point: 1234.5, comma: 1234.5}
      - {point: 1234.5, comma: 1234.5}
      - {point: 1234.5, comma: 1234.5}
      - {point: 1234.5, comma: 1234.5}
      - {point: 1234.5, comma: 1234.5}
      - {point: 1234567, comma: 1234567}
      - {point: 1234.567, comma: 1234.567}
      - {point: 0.85, comma: 0.85}
      - {point: 0.125, comma: 0.125}
      - {point: -12.5, comma: -12.5}
      - {point: -12.5, comma: -12.5}
      - {point: -3, comma: -3}
      - {point: 12, comma: 12}
      - {point: -12.5, comma: -12.5}
      - {point: 1234, comma: 1.234}
      - {point: 1.234, comma: 1234}
      - {point: 0.123, comma: 0.123}
      - {point: 1.234, comma: 1.234}
      - {point: 1500, comma: 1500}
      - {point: 0.5, comma: 0.5}
      - {point: 4, comma: 4}
---
name: an invalid number parses to NULL
steps:
  - sql: |
      SELECT text
      FROM UNNEST([
        '', '-', 'n/a', '#DIV/0!', '1,2,3', '12 34', '1.2.3', '--1', '-1-', '(1', '0x1F', 'nan', 'inf', '1_000',
        '12 kg', '1,23,456', '5%%'
      ]) AS text
      WHERE COALESCE(STG.parse_number(text, '.'), STG.parse_number(text, ','), STG.parse_integer(text, '.'),
        STG.parse_float(text, '.')) IS NOT NULL
    rows: []
  - sql: SELECT STG.parse_integer('1.5', '.') AS half, STG.parse_integer('1 200,0', '.') AS whole
    rows: [{half: null, whole: 1200}]
---
name: an unambiguous date parses under either date order
steps:
  - sql: |
      SELECT text, `order`
      FROM UNNEST([
        '2024-01-31', '2024-1-31', '2024/01/31', '2024.01.31', '20240131', '31.01.2024', '31/1/2024', '1/31/2024',
        '31-01-24', '31 Jan 2024', '31-Jan-24', '31 janv. 2024', '31 JANVIER 2024', 'Jan 31, 2024',
        'Wednesday, January 31st, 2024', '2024-01-31 00:00:00', '2024-01-31T00:00:00.000Z', '31/01/2024 00:00',
        ' 31/01/2024 '
      ]) AS text
      CROSS JOIN UNNEST(['DMY', 'MDY']) AS `order`
      WHERE STG.parse_date(text, `order`) IS DISTINCT FROM DATE '2024-01-31'
    rows: []
  - sql: |
      SELECT STG.parse_date('01/02/2024', 'DMY') AS day_first, STG.parse_date('01/02/2024', 'MDY') AS month_first,
        STG.parse_date('1 août 99', 'DMY') AS last_century, STG.parse_date('Feb 2024', 'DMY') AS month
    rows: [{day_first: 2024-02-01, month_first: 2024-01-02, last_century: 1999-08-01, month: 2024-02-01}]
  - sql: |
      SELECT text
      FROM UNNEST(['31/02/2024', '13/13/2024', '45322', '2024', 'Jan 24', '31 Janx 2024', '1/2', '#N/A', '']) AS text
      WHERE STG.parse_date(text, 'DMY') IS NOT NULL
    rows: []
---
name: times and timestamps parse in every supported format
steps:
  - sql: |
      SELECT text, STG.parse_time(text) AS time
      FROM UNNEST(['14:30', '14h30', '2:30 PM', '12:05 am', '12:05 PM', '14:30:05,25', '25:00', '14']) AS text
    rows: |
      text,          time
      14:30,         14:30:00
      14h30,         14:30:00
      2:30 PM,       14:30:00
      12:05 am,      00:05:00
      12:05 PM,      12:05:00
      "14:30:05,25", 14:30:05.25
      25:00,
      14,
  - sql: |
      SELECT text, zone
      FROM UNNEST([
        '2024-10-27 02:00:00+02:00', '2024-10-27T00:00:00.000+0000', '2024-10-27T00:00:00Z', '2024-10-27 00:00 UTC',
        '27/10/2024 02:00 UTC+0200', '27/10/2024 02:00+02:00', '10/27/2024 2:00 AM+02:00', '2024-10-26 19:00-05',
        '2024-10-27T00:00:00.0000000Z'
      ]) AS text
      CROSS JOIN UNNEST(['UTC', 'Europe/Paris']) AS zone
      WHERE STG.parse_timestamp(text, 'DMY', zone) IS DISTINCT FROM TIMESTAMP '2024-10-27 00:00:00'
    rows: []
  - sql: |
      SELECT STG.parse_timestamp('2024-07-01 12:00:00', 'DMY', 'Europe/Paris') AS summer,
        STG.parse_timestamp('01/07/2024', 'DMY', 'UTC') AS midnight,
        STG.parse_timestamp('2024-07-01 12:00 noon', 'DMY', 'UTC') AS junk
    rows: [{summer: 2024-07-01 10:00:00, midnight: 2024-07-01 00:00:00, junk: null}]
---
name: a key is trimmed and its spaces are normalized, and an invalid key is NULL
steps:
  - sql: |
      SELECT STG.parse_key(text) AS key
      FROM UNNEST(['007', ' Scope\u00a01\u00a0', '12E+17', '1.23457E+17', '1,23457E+17', ' #N/A', '']) AS text
    rows: [{key: '007'}, {key: Scope 1}, {key: 12E+17}, {key: null}, {key: null}, {key: null}, {key: null}]
---
name: JSON with an integer beyond 64 bits is NULL, not rounded
steps:
  - sql: |
      SELECT TO_JSON_STRING(STG.parse_json(text)) AS json_text
      FROM UNNEST([
        '[18446744073709551615]', '[123456789012345678901]', '[-9223372036854775809]',
        '["123456789012345678901", 0.50000000000000000000001]'
      ]) AS text
    rows:
      - {json_text: '[18446744073709551615]'}
      - {json_text: 'null'}
      - {json_text: 'null'}
      - {json_text: '["123456789012345678901",0.5]'}
