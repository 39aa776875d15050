name: a file replaces the months that it contains, and Talend's other months stay
domain: marketing
steps:
  - given: ODS.ODS_BWH_0000_F001_F_M_qvbw_qry_mvsdso57_0002
    rows: |
      calmonth, delivery, delivery_item, quantity, meta_ods_insert_date
      202312,   001,      10,            1,        2023-12-01 04:00:00
      202312,   001,      10,            2,        2024-01-01 04:00:00
      202401,   002,      10,            3,        2024-01-01 04:00:00
  - land: bw_deliveries
    text: |
      0CALMONTH,Delivery,Delivery Item,GBU,Plant,Ship-to,Quantity,Unit
      01.2024,003,10,,,,4,KG
      FEB 2024,004,10,,,,5,KG
      202402,005,10,,,,6,KG
  - land: bw_deliveries
    text: |
      0CALMONTH,Delivery,Delivery Item,GBU,Plant,Ship-to,Quantity,Unit
      2024-02,005,10,,,,7.50-,KG
      soon,006,10,,,,8,KG
      202312,Result,,,,,2,KG
  - run: PL_MKT_QVBW_QRY_MVSDSO57_0002
  - expect: ODS.V_ODS_BWH_0000_F001_F_M_qvbw_qry_mvsdso57_0002
    rows: |
      calmonth, delivery, quantity
      202312,   001,      2
      202401,   003,      4
      202402,   005,      -7.5
  - expect: STG.rejected_rows
    rows:
      - {line: 3, reason: "'soon' in calmonth is not a month"}
      - {line: 4, reason: a totals row}
---
name: a load whose rows are all rejected is held, and does not empty its month
domain: marketing
steps:
  - land: bw_deliveries
    rows: [{calmonth: 202401, delivery: 001, delivery_item: 10, quantity: 1}]
  - land: bw_deliveries
    rows: [{calmonth: 202401, delivery: 001, delivery_item: 10, quantity: many}]
  - {run: PL_MKT_QVBW_QRY_MVSDSO57_0002, error: All of its rows are rejected}
  - expect: ODS.V_ODS_BWH_0000_F001_F_M_qvbw_qry_mvsdso57_0002
    rows: [{delivery: 001, quantity: 1}]
---
name: an item that moves to another month counts once, and an older extract replaces nothing
domain: marketing
steps:
  - land: bw_deliveries
    rows:
      - {calmonth: 202401, delivery: 001, delivery_item: 10}
      - {calmonth: 202401, delivery: 002, delivery_item: 10}
  - land: bw_deliveries
    rows:
      - {calmonth: 202402, delivery: 002, delivery_item: 10}
  - land: bw_deliveries
    as_of: 2025-01-01 00:00:00
    rows:
      - {calmonth: 202402, delivery: 009, delivery_item: 10}
  - run: PL_MKT_QVBW_QRY_MVSDSO57_0002
  - expect: ODS.V_ODS_BWH_0000_F001_F_M_qvbw_qry_mvsdso57_0002
    rows:
      - {calmonth: 202401, delivery: 001}
      - {calmonth: 202402, delivery: 002}
---
name: both chains reach the dashboard, with the rate by the month of Paris
steps:
  - land: bw_deliveries
    rows: |
      calmonth, delivery, delivery_item, gbu,    plant
      202401,   001,      10,            Silica, FR10
      202401,   001,      20,            Silica, FR10
      202401,   002,      10,            Silica, FR10
      202401,   003,      10,            Silica, IT40
      202401,   004,      10,            ,       IT40
      202403,   005,      10,            Silica, IT40
  - land: sfc_case
    rows: |
      id, created_date,                 gbu
      a,  2023-12-31T23:30:00.000+0000, Silica
      A,  2024-01-31T23:30:00.000+0000, Silica
      b,  2024-01-15T10:00:00.000+0000,
  - run: PL_MKT_QVBW_QRY_MVSDSO57_0002
  - run: PL_MKT_SFC_CASE
  - expect: DPL.V_BWH_no_of_delivery_orders
    domain: industrial_dash
    rows: |
      calmonth, gbu,    plant, no_of_deliveries, no_of_delivery_items
      202401,   Silica, FR10,  2,                3
      202401,   Silica, IT40,  1,                1
      202401,   ,       IT40,  1,                1
      202403,   Silica, IT40,  1,                1
  - expect: DPL.V_sfc_case
    domain: industrial_dash
    rows: [{id: a}, {id: A}, {id: b}]
  - expect: DPL.V_complaint_rate
    domain: industrial_dash
    rows: |
      calmonth, gbu,    complaints, delivery_items, complaints_per_1000_items
      202401,   Silica, 1,          4,              250
      202401,   ,       1,          1,              1000
      202402,   Silica, 1,          0,
      202403,   Silica, 0,          1,              0
---
name: an item that a new load rejects keeps its last valid row, and one that it lacks is deleted
domain: marketing
steps:
  - land: bw_deliveries
    rows: "calmonth,delivery,delivery_item,quantity\n202401,001,10,1\n202401,001,20,1\n202401,002,10,1"
  - land: bw_deliveries
    rows: "calmonth,delivery,delivery_item,quantity\n202401,001,10,2\n202401,001,20,2\n202401,002,10,2"
  - land: bw_deliveries
    rows: "calmonth,delivery,delivery_item,quantity\n202401,001,10,X\n202401,002,10,3\n202401,002,10,X"
  - run: PL_MKT_QVBW_QRY_MVSDSO57_0002
  - expect: ODS.V_ODS_BWH_0000_F001_F_M_qvbw_qry_mvsdso57_0002
    rows: [{delivery: 001, delivery_item: 10, quantity: 2}, {delivery: 002, delivery_item: 10, quantity: 3}]
---
name: one late row of April in a file for May is held, and April keeps its items, Talend's too
domain: marketing
steps:
  - sql: |
      INSERT INTO ODS.ODS_BWH_0000_F001_F_M_qvbw_qry_mvsdso57_0002 (calmonth, delivery, delivery_item)
      SELECT '202404', CAST(number AS STRING), '10' FROM UNNEST(GENERATE_ARRAY(1, 1000)) AS number
  - {land: bw_deliveries, rows: "calmonth,delivery,delivery_item\n202405,2000,10\n202404,2001,10"}
  - {run: PL_MKT_QVBW_QRY_MVSDSO57_0002, error: "It has 1 valid row for 202404, and would replace 1000."}
  - sql: SELECT COUNT(*) AS items FROM ODS.V_ODS_BWH_0000_F001_F_M_qvbw_qry_mvsdso57_0002
    rows: [{items: 1000}]
