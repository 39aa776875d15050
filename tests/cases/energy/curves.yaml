name: A, B, A opens three versions, and NULL counts as a value
steps:
  - {land: vendohm_spot, as_of: 2026-01-01, rows: [{curve_id: 007, name: France}]}
  - run: PL_INDUS_VENDOHM
  - {land: vendohm_spot, as_of: 2026-01-02, rows: [{curve_id: 007, name: France, contract: base}]}
  - {land: vendohm_spot, as_of: 2026-01-03, rows: [{curve_id: 007, name: France}]}
  - run: PL_INDUS_VENDOHM
  - expect: DM.DIM_energy_price_info
    rows: |
      curve_kind, curve_id, contract, valid_from, valid_to,   is_current
      spot,       007,      ,         2026-01-01, 2026-01-02, false
      spot,       007,      base,     2026-01-02, 2026-01-03, false
      spot,       007,      ,         2026-01-03, ,           true
  - sql: SELECT COUNT(DISTINCT surrogate_key) AS keys FROM DM.DIM_energy_price_info
    rows: [{keys: 3}]
---
name: a deleted key is closed and returns as a new version, and the other sheet is unchanged
steps:
  - {land: vendohm_forwards, as_of: 2026-01-01, rows: [{curve_id: 1, name: Forward}]}
  - {land: vendohm_spot, as_of: 2026-01-01, rows: [{curve_id: 1, name: One}, {curve_id: 2, name: Two}]}
  - {land: vendohm_spot, as_of: 2026-01-02, rows: [{curve_id: 2, name: Two}]}
  - run: PL_INDUS_VENDOHM
  - {land: vendohm_spot, as_of: 2026-01-03, rows: [{curve_id: 2, name: Two}, {curve_id: 1, name: One}]}
  - run: PL_INDUS_VENDOHM
  - expect: DM.DIM_energy_price_info
    rows: |
      curve_kind, curve_id, valid_from, valid_to
      forward,    1,        2026-01-01,
      spot,       1,        2026-01-01, 2026-01-02
      spot,       1,        2026-01-03,
      spot,       2,        2026-01-01,
---
name: a duplicate key in one sheet keeps its last row
steps:
  - {land: vendohm_meteo, rows: [{curve_id: 1, name: First}, {curve_id: 1, name: Last}]}
  - run: PL_INDUS_VENDOHM
  - {expect: DM.DIM_meteo_info, rows: [{name: Last}]}
  - {expect: STG.rejected_rows, rows: [{line: 2, reason: duplicate of the key on line 3}]}
---
name: nothing is closed while a key is unreadable
steps:
  - {land: vendohm_meteo, as_of: 2026-01-01, rows: [{curve_id: 1}, {curve_id: 2}]}
  - {land: vendohm_meteo, as_of: 2026-01-02, rows: [{curve_id: 1}, {curve_id: "#REF!"}]}
  - run: PL_INDUS_VENDOHM
  - {expect: DM.DIM_meteo_info, rows: [{curve_id: 1, is_current: true}, {curve_id: 2, is_current: true}]}
  - {land: vendohm_meteo, as_of: 2026-01-03, rows: [{curve_id: 1}]}
  - run: PL_INDUS_VENDOHM
  - {expect: DM.DIM_meteo_info, rows: [{curve_id: 1, valid_to: null}, {curve_id: 2, valid_to: 2026-01-03}]}
---
name: an older snapshot changes nothing, and of two with equal timestamps the second wins
steps:
  - {land: vendohm_meteo, as_of: 2026-01-02, rows: [{curve_id: 1, name: Slip}]}
  - run: PL_INDUS_VENDOHM
  - {land: vendohm_meteo, as_of: 2026-01-02, rows: [{curve_id: 1, name: Right}]}
  - {land: vendohm_meteo, as_of: 2026-01-01, rows: [{curve_id: 1, name: Older}]}
  - run: PL_INDUS_VENDOHM
  - {expect: DM.DIM_meteo_info, rows: &one [{name: Right, valid_from: 2026-01-02, valid_to: null}]}
  - {run: PL_INDUS_VENDOHM, mode: reload}
  - {expect: DM.DIM_meteo_info, rows: *one}
  - {expect: ODS.ODS_FIL_0000_F013_F_D_vendohm_meteo, rows: [{name: Slip}, {name: Right}, {name: Older}]}
---
name: two current rows for a key are not committed
steps:
  - given: DM.DIM_meteo_info
    rows: &duplicates
      - {curve_id: 1, name: A, valid_from: 2020-01-01, is_current: true}
      - {curve_id: 1, name: B, valid_from: 2021-01-01, is_current: true}
  - {land: vendohm_meteo, rows: [{curve_id: 1, name: C}, {curve_id: 2}]}
  - {run: PL_INDUS_VENDOHM, error: two current rows for the key 1}
  - {expect: DM.DIM_meteo_info, rows: *duplicates}
---
name: overlapping versions are not committed
steps:
  - given: DM.DIM_energy_price_info
    rows: &overlap
      - {curve_kind: spot, curve_id: 1, valid_from: 2020-01-01, valid_to: 2030-01-01, is_current: false}
  - {land: vendohm_spot, rows: [{curve_id: 1}]}
  - {run: PL_INDUS_VENDOHM, error: overlapping versions}
  - {expect: DM.DIM_energy_price_info, rows: *overlap}
---
name: Talend's versions are continued, and a reload retains them and the expired ones
steps:
  - given: DM.DIM_meteo_info
    rows: |
      curve_id, name, valid_from, valid_to,   is_current
      1,        Old,  2019-01-01, 2020-01-01, false
      1,        A,    2020-01-01, ,           true
      2,        Gone, 2020-01-01, ,           true
  - {land: vendohm_meteo, as_of: 2026-01-01, rows: [{curve_id: 1, name: A}]}
  - {land: vendohm_meteo, as_of: 2026-01-02, rows: [{curve_id: 1, name: B}]}
  - {land: vendohm_meteo, as_of: 2026-01-03, rows: [{curve_id: 1, name: C}]}
  - run: PL_INDUS_VENDOHM
  - expect: DM.DIM_meteo_info
    rows: &versions |
      name, valid_from, valid_to
      Old,  2019-01-01, 2020-01-01
      A,    2020-01-01, 2026-01-02
      B,    2026-01-02, 2026-01-03
      C,    2026-01-03,
      Gone, 2020-01-01, 2026-01-01
  - {run: PL_INDUS_VENDOHM, mode: reload}
  - {expect: DM.DIM_meteo_info, rows: *versions}
  - sql: DELETE FROM ODS.ODS_FIL_0000_F013_F_D_vendohm_meteo WHERE name = 'B'
  - {run: PL_INDUS_VENDOHM, mode: reload}
  - {expect: DM.DIM_meteo_info, rows: *versions}
---
name: a weather value takes the version of its time or the nearest, and waits for an unknown curve
steps:
  - land: vendohm_meteo_values
    rows: |
      curve_id, observed_at, value
      1,        2025-06-01,  1
      1,        2026-01-10,  2
      1,        2026-01-21,  3
      1,        2026-01-29,  4
      9,        2026-01-01,  5
  - {land: vendohm_meteo, as_of: 2026-01-01, rows: [{curve_id: 1, name: First}]}
  - {land: vendohm_meteo, as_of: 2026-01-10, rows: [{curve_id: 1, name: Second}]}
  - {land: vendohm_meteo, as_of: 2026-01-20, rows: [{curve_id: 2}]}
  - run: PL_INDUS_VENDOHM
  - expect: DM.FACT_meteo_data
    rows: [{value: 1, name: First}, {value: 2, name: Second}, {value: 3, name: Second}, {value: 4, name: Second}, {value: 5, name: null}]
  - {land: vendohm_meteo, as_of: 2026-01-30, rows: [{curve_id: 1, name: Third}, {curve_id: 9, name: Nine}]}
  - run: PL_INDUS_VENDOHM
  - {land: vendohm_meteo_values, rows: [{curve_id: 1, observed_at: 2025-06-01, value: -1}]}
  - run: PL_INDUS_VENDOHM
  - {land: vendohm_meteo_values, as_of: 2026-01-15, rows: [{curve_id: 1, observed_at: 2025-06-01, value: 99}]}
  - run: PL_INDUS_VENDOHM
  - expect: DM.FACT_meteo_data
    rows: &values [{value: -1, name: First}, {value: 2, name: Second}, {value: 3, name: Second}, {value: 4, name: Third}, {value: 5, name: Nine}]
  - {run: PL_INDUS_VENDOHM, mode: reload}
  - {expect: DM.FACT_meteo_data, rows: *values}
---
name: facts lose the attributes of a version that is superseded at the same timestamp
steps:
  - {land: vendohm_meteo_values, rows: [{curve_id: 1, observed_at: 2025-06-01}]}
  - {land: vendohm_meteo, as_of: 2026-01-02, rows: [{curve_id: 1, name: Slip}]}
  - run: PL_INDUS_VENDOHM
  - {expect: DM.FACT_meteo_data, rows: [{name: Slip}]}
  - {land: vendohm_meteo, as_of: 2026-01-02, rows: [{curve_id: 2, name: Right}]}
  - run: PL_INDUS_VENDOHM
  - {expect: DM.FACT_meteo_data, rows: [{name: null, meteo_info_key: null}]}
---
name: a change in any one attribute of a price curve opens a version
steps:
  - {land: vendohm_forwards, rows: "curve_id\n0\n1\n2\n3\n4\n5\n6\n7"}
  - run: PL_INDUS_VENDOHM
  - land: vendohm_forwards
    rows:
      - {curve_id: 0}
      - {curve_id: 1, name: x}
      - {curve_id: 2, commodity: x}
      - {curve_id: 3, contract: x}
      - {curve_id: 4, proprietary: x}
      - {curve_id: 5, timespan: x}
      - {curve_id: 6, rolling: x}
      - {curve_id: 7, timezone: x}
  - run: PL_INDUS_VENDOHM
  - sql: SELECT STRING_AGG(curve_id, '' ORDER BY curve_id) AS closed FROM DM.DIM_energy_price_info WHERE NOT is_current
    rows: [{closed: 1234567}]
---
name: a weather value takes all seventeen attributes, and Talend's value of an unknown curve keeps its own
steps:
  - {given: DM.FACT_meteo_data, rows: [&talend {curve_id: 9, observed_at: 2020-01-01, name: Talend}]}
  - {land: vendohm_meteo_values, rows: [{curve_id: 1, observed_at: 2025-06-01}]}
  - land: vendohm_meteo
    rows:
      - &curve {
        curve_id: 1, name: a, database_name: b, lc_group: c, asset_class: d, asset_sub_class: e, asset_type: f,
        capacity_unit: g, commodity: h, curve_publishing: i, curve_type: j, hub: k, market: l, object_type: m,
        owner: n, region: o, unit: p, volume_unit: q
      }
  - {run: PL_INDUS_VENDOHM, mode: reload}
  - {sql: SELECT * FROM DM.FACT_meteo_data WHERE curve_id = '1', rows: [*curve]}
  - {sql: SELECT * FROM DM.FACT_meteo_data WHERE curve_id = '9', rows: [*talend]}
