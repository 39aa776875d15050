name: the newest extract wins each curve and hour, whenever it lands
steps:
  - land: energy_prices
    as_of: 2026-01-02
    rows: |
      curve_kind, curve_id, period_start,        price
      spot,       007,      2026-01-05 10:00:00, 80
      spot,       007,      2026-01-05 11:00:00, 1
      spot,       007,      2026-01-05 11:00:00, 81
      forward,    007,      2026-01-05 10:00:00, 70
      future,     007,      2026-01-05 10:00:00, 60
  - run: PL_INDUS_ENERGY_PRICE
  - land: energy_prices
    as_of: 2026-01-03
    rows: [{curve_kind: spot, curve_id: 007, period_start: "2026-01-05 11:00+01:00", price: "82,5"}]
  - run: PL_INDUS_ENERGY_PRICE
  - land: energy_prices
    as_of: 2026-01-01
    rows: |
      curve_kind, curve_id, period_start,        price
      spot,       007,      2026-01-05 09:00:00, 79
      spot,       007,      2026-01-05 10:00:00, 2
  - run: PL_INDUS_ENERGY_PRICE
  - expect: DM.FACT_energy_price_data
    rows: &prices |
      curve_kind, curve_id, period_start,        price
      spot,       007,      2026-01-05 09:00:00, 79
      spot,       007,      2026-01-05 10:00:00, 82.5
      spot,       007,      2026-01-05 11:00:00, 81
      forward,    007,      2026-01-05 10:00:00, 70
  - {run: PL_INDUS_ENERGY_PRICE, mode: reload}
  - {expect: DM.FACT_energy_price_data, rows: *prices}
  - expect: STG.rejected_rows
    rows: [{line: 3, reason: duplicate of the key on line 4}, {line: 6, reason: "fails the check curve_kind IN ('forward', 'spot')"}]
---
name: Robustify has the repeated hour of a 25-hour day twice, and no hour 2 on a 23-hour day
steps:
  - land: energy_prices
    rows: |
      curve_kind, curve_id, period_start,           price
      spot,       1,        2024-10-27 00:00+02:00, 1
      spot,       1,        2024-10-27 02:00+02:00, 2
      spot,       1,        2024-10-27 02:00+01:00, 3
      spot,       1,        2024-10-27 23:00+01:00, 4
      spot,       1,        2024-03-31 00:00:00Z,   5
      spot,       1,        2024-03-31 01:00:00Z,   6
  - run: PL_INDUS_ENERGY_PRICE
  - run: PL_ROBUSTIFY_HOURLY
  - expect: DM.V_FACT_energy_price_hourly
    domain: robustify
    rows: &hours |
      period_start,        local_date, local_hour, price
      2024-10-26 22:00:00, 2024-10-27, 0,          1
      2024-10-27 00:00:00, 2024-10-27, 2,          2
      2024-10-27 01:00:00, 2024-10-27, 2,          3
      2024-10-27 22:00:00, 2024-10-27, 23,         4
      2024-03-31 00:00:00, 2024-03-31, 1,          5
      2024-03-31 01:00:00, 2024-03-31, 3,          6
  - {expect: DM.FACT_energy_price_hourly, domain: robustify, rows: *hours}
---
name: quarter-hours give Robustify their mean, and a newer extract replaces their hour whole
steps:
  - land: energy_prices
    rows: |
      curve_kind, curve_id, period_start,        price
      spot,       1,        2026-01-05 10:00:00, 10
      spot,       1,        2026-01-05 10:15:00, 20
      spot,       1,        2026-01-05 10:30:00, 30
      spot,       1,        2026-01-05 10:45:00, 42
  - run: PL_INDUS_ENERGY_PRICE
  - run: PL_ROBUSTIFY_HOURLY
  - {expect: DM.FACT_energy_price_hourly, domain: robustify, rows: [{period_start: 2026-01-05 10:00:00, price: 25.5}]}
  - {land: energy_prices, rows: [{curve_kind: spot, curve_id: 1, period_start: 2026-01-05 10:00:00, price: 7}]}
  - run: PL_INDUS_ENERGY_PRICE
  - run: PL_ROBUSTIFY_HOURLY
  - {expect: DM.FACT_energy_price_hourly, domain: robustify, rows: [{price: 7}]}
  - {run: PL_INDUS_ENERGY_PRICE, mode: reload}
  - {expect: DM.FACT_energy_price_data, rows: [{price: 7}]}
---
name: Robustify's table follows a curve that appears or changes, and keeps what only Talend had
steps:
  - given: DM.FACT_energy_price_hourly
    domain: robustify
    rows: |
      curve_kind, curve_id, period_start, price, name
      spot,       1,        2020-01-01,   0,     Talend
      spot,       1,        2026-03-01,   0,     Replaced
  - land: energy_prices
    rows: |
      curve_kind, curve_id, period_start, price
      spot,       1,        2025-01-01,   1
      spot,       1,        2026-03-01,   2
      forward,    1,        2026-03-01,   3
  - run: PL_INDUS_ENERGY_PRICE
  - run: PL_ROBUSTIFY_HOURLY
  - expect: DM.FACT_energy_price_hourly
    domain: robustify
    rows: [{price: 0, name: Talend}, {price: 1, name: null}, {price: 2, name: null}, {price: 3, name: null}]
  - {land: vendohm_spot, as_of: 2026-01-02, rows: [{curve_id: 1, name: Old}]}
  - {land: vendohm_spot, as_of: 2026-02-01, rows: [{curve_id: 1, name: New}]}
  - run: PL_INDUS_VENDOHM
  - run: PL_ROBUSTIFY_HOURLY
  - expect: DM.FACT_energy_price_hourly
    domain: robustify
    rows: &named [{price: 0, name: Talend}, {price: 1, name: Old}, {price: 2, name: New}, {price: 3, name: null}]
  - {run: PL_ROBUSTIFY_HOURLY, mode: reload}
  - {expect: DM.FACT_energy_price_hourly, domain: robustify, rows: *named}
---
name: Robustify first copies all, then only the hours that change, and a reload keeps what has expired
domain: robustify
steps:
  - given: DM.FACT_energy_price_data
    domain: industrial
    rows: [{curve_kind: spot, curve_id: 1, period_start: 2020-01-01, price: 0}]
  - {land: vendohm_spot, as_of: 2026-01-01, rows: [{curve_id: 1, name: Old}]}
  - {land: energy_prices, rows: [{curve_kind: spot, curve_id: 1, period_start: 2026-01-01, price: 1}]}
  - run: PL_INDUS_VENDOHM
  - run: PL_INDUS_ENERGY_PRICE
  - run: PL_ROBUSTIFY_HOURLY
  - {land: energy_prices, rows: [{curve_kind: spot, curve_id: 1, period_start: 2026-03-01, price: 2}]}
  - run: PL_INDUS_ENERGY_PRICE
  - run: PL_ROBUSTIFY_HOURLY
  - {land: vendohm_spot, as_of: 2026-02-01, rows: [{curve_id: 1, name: New}]}
  - run: PL_INDUS_VENDOHM
  - run: PL_ROBUSTIFY_HOURLY
  - {expect: STG.log_tables, rows: [{meta_num_lines: 2}, {meta_num_lines: 1}, {meta_num_lines: 1}]}
  - {sql: TRUNCATE TABLE ODS.ODS_FIL_0000_F010_F_H_energy_prices, domain: industrial}
  - {run: PL_INDUS_ENERGY_PRICE, mode: reload}
  - {run: PL_ROBUSTIFY_HOURLY, mode: reload}
  - {expect: DM.FACT_energy_price_hourly, rows: [{price: 0, name: Old}, {price: 1, name: Old}, {price: 2, name: New}]}
