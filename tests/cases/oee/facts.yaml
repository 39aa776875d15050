name: the sheet's 25 columns reach both facts and their views
steps:
  - land: oee
    text: |
      ,Overall equipment effectiveness
      ,
      ,Date,GBU,Site,Unit,Cluster,Product,Max capacity,Planned volume,Production volume,OEE %,Target %,Volume unit,Comment,1 Commercial %,2 Supply %,3 Planned stop %,4 Breakdown %,5 Speed %,6 Quality %,1 Commercial volume,2 Supply volume,3 Planned stop volume,4 Breakdown volume,5 Speed volume,6 Quality volume
      ,31/01/2024,Soda,Tavaux,Kiln,Dense,Ash,"1 000",900,"790,5",79%,88%,t,Storm,1%,2%,3%,4%,5%,6%,10,20,30,40,50,60
      ,31/01/2024,Soda,Tavaux,Dryer,,Ash,100,90,80,80%,88%,t,,0%,,,,5%,,,7,,,,
      a note beside the table
  - run: PL_INDUS_OEE
  - expect: DPL.V_FACT_oee_main
    rows: |
      date,       gbu,  site,   unit,  cluster, product, max_capacity, planned_volume, production_volume, oee_ratio, target_ratio, volume_unit, comment
      2024-01-31, Soda, Tavaux, Kiln,  Dense,   Ash,     1000,         900,            790.5,             0.79,      0.88,         t,           Storm
      2024-01-31, Soda, Tavaux, Dryer, ,        Ash,     100,          90,             80,                0.8,       0.88,         t,
  - expect: DPL.V_FACT_oee_losses
    rows: |
      unit,  cluster, loss_code, loss_name,    loss_ratio, loss_volume
      Kiln,  Dense,   1,         Commercial,   0.01,       10
      Kiln,  Dense,   2,         Supply,       0.02,       20
      Kiln,  Dense,   3,         Planned stop, 0.03,       30
      Kiln,  Dense,   4,         Breakdown,    0.04,       40
      Kiln,  Dense,   5,         Speed,        0.05,       50
      Kiln,  Dense,   6,         Quality,      0.06,       60
      Dryer, ,        1,         Commercial,   0,
      Dryer, ,        2,         Supply,       ,           7
      Dryer, ,        5,         Speed,        0.05,
  - expect: STG.rejected_rows
    rows: []
---
name: retyping a date changes nothing, with an empty cluster too
steps:
  - land: oee
    rows: [{date: 1/1/2024, gbu: G, site: Tavaux, unit: U, oee_ratio: 80%, speed_ratio: 20%}]
  - run: PL_INDUS_OEE
  - land: oee
    rows: [{date: 01/01/2024, gbu: G, site: Tavaux, unit: U, oee_ratio: 80%, speed_ratio: 20%}]
  - run: PL_INDUS_OEE
  - expect: DM.FACT_oee_main
    rows: [{date: 2024-01-01, cluster: null, oee_ratio: 0.8}]
  - expect: DM.FACT_oee_losses
    rows: [{date: 2024-01-01, cluster: null, loss_code: 5}]
---
name: a corrected site name leaves no duplicate, except in a history reload
steps:
  - land: oee
    rows: [{date: 2024-01-01, gbu: G, site: Tavau, unit: U, oee_ratio: 0.7, speed_ratio: 0.3}]
  - land: oee
    rows: [{date: 2024-01-01, gbu: G, site: Tavau, unit: U, oee_ratio: 0.75, speed_ratio: 0.25}]
  - run: PL_INDUS_OEE
  - land: oee
    rows: [{date: 2024-01-01, gbu: G, site: Tavaux, unit: U, oee_ratio: 0.8, quality_volume: 9}]
  - run: PL_INDUS_OEE
  - expect: DM.FACT_oee_main
    rows: [{site: Tavaux}]
  - expect: DM.FACT_oee_losses
    rows: [{site: Tavaux, loss_code: 6}]
  - {run: PL_INDUS_OEE, mode: history}
  - run: PL_INDUS_OEE
  - expect: DM.FACT_oee_main
    rows: [{site: Tavau, oee_ratio: 0.75}, {site: Tavaux, oee_ratio: 0.8}]
  - expect: DM.FACT_oee_losses
    rows: [{site: Tavau, loss_ratio: 0.25}, {site: Tavaux, loss_ratio: null}]
  - land: oee
    rows: [{date: 2024-01-01, gbu: G, site: Tavaux, unit: U, oee_ratio: 1}]
  - run: PL_INDUS_OEE
  - expect: DM.FACT_oee_main
    rows: [{site: Tavaux, oee_ratio: 1}]
  - expect: DM.FACT_oee_losses
    rows: []
---
name: the history includes what Talend left in ODS
steps:
  - given: ODS.ODS_FIL_0000_F001_F_H_oee
    rows: |
      date,       gbu, site, unit, oee_ratio, speed_ratio, meta_business_date, meta_ods_insert_date
      2020-01-01, G,   Old,  U,    0.5,       0.5,         2020-01-02,         2020-01-02
      2020-01-01, G,   Old,  U,    0.6,       0.4,         2020-01-03,         2020-01-03
  - land: oee
    rows: [{date: 2024-01-01, gbu: G, site: New, unit: U, oee_ratio: 0.8}]
  - {run: PL_INDUS_OEE, mode: history}
  - expect: DM.FACT_oee_main
    rows: [{site: Old, oee_ratio: 0.6}, {site: New, oee_ratio: 0.8}]
  - expect: DM.FACT_oee_losses
    rows: [{site: Old, loss_ratio: 0.4}]
---
name: an error in a measure rejects its row, which keeps its old values
steps:
  - land: oee
    rows: |
      date,       gbu, site, unit, oee_ratio, speed_ratio
      2024-01-01, G,   A,    U,    0.8,       0.2
      2024-01-01, G,   B,    U,    0.8,       0.2
      2024-01-01, G,   C,    U,    0.8,       0.2
  - run: PL_INDUS_OEE
  - land: oee
    rows: |
      date,       gbu, site, unit, oee_ratio, speed_ratio
      2024-01-01, G,   A,    U,    0.9,       0.1
      2024-01-01, G,   B,    U,    #DIV/0!,   0.1
  - run: PL_INDUS_OEE
  - expect: DM.FACT_oee_main
    rows: [{site: A, oee_ratio: 0.9}, {site: B, oee_ratio: 0.8}]
  - expect: DM.FACT_oee_losses
    rows: [{site: A, loss_ratio: 0.1}, {site: B, loss_ratio: 0.2}]
  - expect: STG.rejected_rows
    rows: [{line: 3, column: oee_ratio, value: "#DIV/0!"}]
---
name: an unreadable date prevents deletions in its unit, and in no other unit
steps:
  - land: oee
    rows: |
      date,       gbu, site, unit
      2024-01-01, G,   A,    U
      2024-01-02, G,   B,    U
      2024-01-03, G,   B,    U
      2024-01-02, G,   C,    U
  - land: oee
    rows: |
      date,       gbu, site, unit
      2024-01-01, G,   A,    U
      tomorrow,   G,   B,    U
  - run: PL_INDUS_OEE
  - expect: DM.FACT_oee_main
    rows: [{date: 2024-01-01, site: A}, {date: 2024-01-02, site: B}, {date: 2024-01-03, site: B}]
---
name: trimmed rows stay and do not count as lost, and a released empty sheet deletes only the rows in its window
steps:
  - land: oee
    rows: |
      date,       gbu, site, unit, speed_ratio
      2024-01-01, G,   A,    U,    0.1
      2024-01-02, G,   A,    U,    0.1
      2024-01-03, G,   A,    U,    0.1
      2024-01-04, G,   A,    U,    0.1
      2024-01-05, G,   A,    U,    0.1
      2024-01-06, G,   A,    U,    0.1
      2024-01-07, G,   A,    U,    0.1
      2024-01-08, G,   A,    U,    0.1
  - run: PL_INDUS_OEE
  - land: oee
    rows: [{date: 2024-01-08, gbu: G, site: A, unit: U, speed_ratio: 0.2}]
  - run: PL_INDUS_OEE
  - sql: &counts SELECT (SELECT COUNT(*) FROM DM.FACT_oee_main) AS main, COUNT(*) AS losses FROM DM.FACT_oee_losses
    rows: [{main: 8, losses: 8}]
  - {land: oee, rows: []}
  - {run: PL_INDUS_OEE, error: is held}
  - {sql: *counts, rows: [{main: 8, losses: 8}]}
  - sql: CALL STG.release_batch((SELECT batch_id FROM STG.V_batches WHERE state = 'HELD'), FALSE)
  - run: PL_INDUS_OEE
  - {sql: *counts, rows: [{main: 7, losses: 7}]}
  - {run: PL_INDUS_OEE, mode: reload}
  - {sql: *counts, rows: [{main: 7, losses: 7}]}
---
name: a reload keeps Talend's rows, and those whose snapshot has expired
steps:
  - land: oee
    as_of: 2026-01-01
    rows: [{date: 2024-01-01, gbu: G, site: Expired, unit: U, speed_ratio: 0.1}]
  - land: oee
    as_of: 2026-02-01
    rows: [{date: 2024-02-01, gbu: G, site: Kept, unit: U, speed_ratio: 0.1}]
  - run: PL_INDUS_OEE
  - given: DM.FACT_oee_main
    rows: [{date: 2024-03-01, gbu: G, site: Talend, unit: U}]
  - given: DM.FACT_oee_losses
    rows: [{date: 2024-03-01, gbu: G, site: Talend, unit: U, loss_code: 1}]
  - sql: |
      DELETE FROM ODS.ODS_FIL_0000_F001_F_H_oee WHERE site = 'Expired';
      DELETE FROM DM.FACT_oee_losses WHERE site = 'Kept';
  - {run: PL_INDUS_OEE, mode: reload}
  - {expect: DM.FACT_oee_main, rows: &sites [{site: Expired}, {site: Kept}, {site: Talend}]}
  - {expect: DM.FACT_oee_losses, rows: *sites}
  - sql: TRUNCATE TABLE ODS.ODS_FIL_0000_F001_F_H_oee
  - {run: PL_INDUS_OEE, mode: reload}
  - {expect: DM.FACT_oee_main, rows: *sites}
  - {expect: DM.FACT_oee_losses, rows: *sites}
---
name: a mistyped year removes no trimmed row, and its own row is deleted once it is corrected
steps:
  - land: oee
    rows: |
      date,       gbu, site, unit
      2023-01-01, G,   A,    U
      2023-01-02, G,   A,    U
      2023-01-03, G,   A,    U
      2024-01-01, G,   A,    U
  - given: DM.FACT_oee_main
    rows: |
      date,       gbu, site,   unit
      2020-01-01, G,   Talend, U
      2020-01-02, G,   Talend, U
      2020-01-03, G,   Talend, U
  - {land: oee, rows: [&kept {date: 2024-01-01, gbu: G, site: A, unit: U}]}
  - {land: oee, rows: [*kept, {date: 2014-01-02, gbu: G, site: A, unit: U}]}
  - run: PL_INDUS_OEE
  - {sql: SELECT COUNT(*) AS n FROM DM.FACT_oee_main, rows: [{n: 8}]}
  - {land: oee, rows: [*kept, {date: 2024-01-02, gbu: G, site: A, unit: U}]}
  - run: PL_INDUS_OEE
  - {sql: SELECT COUNT(*) AS n FROM DM.FACT_oee_main, rows: [{n: 8}]}
  - {sql: SELECT date FROM DM.FACT_oee_main WHERE date < '2020-01-01', rows: []}
---
name: a trimmed row that a mistyped date overwrote is restored once the date is corrected
steps:
  - land: oee
    rows: |
      date,       gbu, site, unit, production_volume, speed_volume
      2024-01-01, G,   A,    U,    1,                 1
      2024-01-02, G,   A,    U,    2,                 2
      2024-01-03, G,   A,    U,    3,                 3
  - {land: oee, rows: [&third {date: 2024-01-03, gbu: G, site: A, unit: U, production_volume: 3, speed_volume: 3}]}
  - run: PL_INDUS_OEE
  - {land: oee, rows: [*third, {date: 2024-01-01, gbu: G, site: A, unit: U, production_volume: 4, speed_volume: 4}]}
  - run: PL_INDUS_OEE
  - {land: oee, rows: [*third, {date: 2024-01-04, gbu: G, site: A, unit: U, production_volume: 4, speed_volume: 4}]}
  - run: PL_INDUS_OEE
  - &main
    expect: DM.FACT_oee_main
    rows: "date,production_volume\n2024-01-01,1\n2024-01-02,2\n2024-01-03,3\n2024-01-04,4"
  - &losses
    expect: DM.FACT_oee_losses
    rows: "date,loss_volume\n2024-01-01,1\n2024-01-02,2\n2024-01-03,3\n2024-01-04,4"
  - {run: PL_INDUS_OEE, mode: reload}
  - *main
  - *losses
---
name: a year that is mistyped in the first sheet leaves no duplicate, and an old row that is trimmed stays
steps:
  - land: oee
    rows: |
      date,       gbu, site, unit, production_volume
      2023-06-30, G,   A,    U,    5
      2025-03-01, G,   A,    U,    1
      2025-03-02, G,   A,    U,    2
      2015-03-03, G,   A,    U,    3
  - run: PL_INDUS_OEE
  - land: oee
    rows: |
      date,       gbu, site, unit, production_volume
      2025-03-01, G,   A,    U,    1
      2025-03-02, G,   A,    U,    2
      2025-03-03, G,   A,    U,    4
  - run: PL_INDUS_OEE
  - &dates {expect: DM.FACT_oee_main, rows: "date\n2023-06-30\n2025-03-01\n2025-03-02\n2025-03-03"}
  - {run: PL_INDUS_OEE, mode: reload}
  - *dates
---
name: a ratio without its percent sign, an impossible year and a spreadsheet error in text are rejected
steps:
  - land: oee
    rows: |
      date,       gbu, site, unit, oee_ratio, comment
      01/03/2025, G,   A,    U,    80%,       #1 kiln
      02/03/2025, G,   A,    U,    80,
      03/03/0225, G,   A,    U,    80%,
      04/03/2025, G,   A,    U,    80%,       #N/A (Did not find value 'x' in VLOOKUP evaluation.)
      05/03/2025, G,   A,    U,    80%,       Loading...
  - run: PL_INDUS_OEE
  - {expect: DM.FACT_oee_main, rows: [{date: 2025-03-01, comment: "#1 kiln"}]}
  - {expect: STG.rejected_rows, rows: "line,column\n3,oee_ratio\n4,date\n5,comment\n6,comment"}
---
name: a first sheet that lacks Talend's rows within its dates waits for a release
steps:
  - sql: |
      INSERT INTO DM.FACT_oee_main (date, gbu, site, unit)
      SELECT date, 'G', 'A', 'U' FROM UNNEST(GENERATE_DATE_ARRAY('2024-01-01', '2024-01-08')) AS date
  - {land: oee, rows: [{date: 2024-01-02, gbu: G, site: A, unit: U}]}
  - {run: PL_INDUS_OEE, error: "It has 1 valid row, and would replace 7."}
  - sql: CALL STG.release_batch((SELECT batch_id FROM STG.V_batches WHERE state = 'HELD'), FALSE)
  - run: PL_INDUS_OEE
  - {expect: DM.FACT_oee_main, rows: [{date: 2024-01-01}, {date: 2024-01-02}]}
---
name: a sheet is held if over 20% and more than 5 of its rows are rejected
steps:
  - land: oee
    rows: |
      date,       gbu, site, unit
      2024-01-01, G,   A,    U
      2024-01-02, G,   A,    U
      2024-01-03, G,   A,    U
      2024-01-04, G,   A,    U
      2024-01-05, G,   A,    U
      2024-01-06, G,   A,    U
      2024-01-07, G,   A,    U
  - land: oee
    rows: |
      date,       gbu, site, unit, oee_ratio
      2024-01-01, G,   A,    U,    #DIV/0!
      2024-01-02, G,   A,    U,    #DIV/0!
      2024-01-03, G,   A,    U,    #DIV/0!
      #REF!,      G,   A,    U,
      #REF!,      G,   A,    U,
      #REF!,      G,   A,    U,
      2024-01-07, G,   A,    U,
  - {run: PL_INDUS_OEE, error: 6 of its 7 rows are rejected}
---
name: a late sheet changes neither fact, a duplicate key keeps its last row, and so do Talend's duplicates
steps:
  - given: DM.FACT_oee_main
    rows: [&duplicate {date: 2024-01-01, gbu: G, site: A, unit: U, cluster: ""}, *duplicate]
  - given: DM.FACT_oee_losses
    rows: [{date: 2024-01-01, gbu: G, site: A, unit: U, cluster: "", loss_code: 1}]
  - land: oee
    as_of: 2026-01-02
    rows: |
      date,       gbu, site, unit, oee_ratio, speed_ratio
      1/1/2024,   G,   A,    U,    0.7,       0.3
      01/01/2024, G,   A,    U,    0.8,       0.2
  - run: PL_INDUS_OEE
  - {land: oee, as_of: 2026-01-01, rows: [{date: 2024-01-01, gbu: G, site: Late, unit: U, speed_ratio: 1}]}
  - run: PL_INDUS_OEE
  - {expect: DM.FACT_oee_main, rows: [{site: A, oee_ratio: 0.8}]}
  - {expect: DM.FACT_oee_losses, rows: [{site: A, loss_ratio: 0.2}]}
  - {expect: STG.rejected_rows, rows: [{line: 2, reason: duplicate of the key on line 3}]}
---
name: a row with a mistyped year is removed if its corrected copy was added in an earlier snapshot
steps:
  - land: oee
    rows:
      - &first_day {date: 2025-03-01, gbu: G, site: A, unit: U, production_volume: 1}
      - &mistyped_row {date: 2015-03-02, gbu: G, site: A, unit: U, production_volume: 2}
  - land: oee
    rows: [*first_day, *mistyped_row, &corrected_row {date: 2025-03-02, gbu: G, site: A, unit: U, production_volume: 2}]
  - run: PL_INDUS_OEE
  - {sql: SELECT COUNT(*) AS row_count FROM DM.FACT_oee_main, rows: [{row_count: 3}]}
  - {land: oee, rows: [*first_day, *corrected_row]}
  - run: PL_INDUS_OEE
  - &corrected_dates {expect: DM.FACT_oee_main, rows: "date\n2025-03-01\n2025-03-02"}
  - {run: PL_INDUS_OEE, mode: reload}
  - *corrected_dates
