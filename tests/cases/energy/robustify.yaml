name: a version of a curve without prices leaves Robustify's copy as it is
steps:
  - {land: energy_prices, rows: [{curve_kind: spot, curve_id: 1, period_start: 2026-01-05 10:00:00, price: 80}]}
  - run: PL_INDUS_ENERGY_PRICE
  - run: PL_ROBUSTIFY_HOURLY
  - {land: vendohm_spot, rows: [{curve_id: 2, name: Unpriced}]}
  - run: PL_INDUS_VENDOHM
  - run: PL_ROBUSTIFY_HOURLY
  - {expect: DM.FACT_energy_price_hourly, domain: robustify, rows: [{curve_id: 1, price: 80}]}
  - sql: SELECT meta_status, meta_num_lines FROM STG.log_tables WHERE meta_step = 'ODS to DM'
    domain: robustify
    rows: [{meta_status: OK, meta_num_lines: 1}, {meta_status: OK, meta_num_lines: 0}]
