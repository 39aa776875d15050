name: the latest view has the newest issue, even if an older one comes late
steps:
  - land: meteologica_france
    rows: |
      issued_at,           period_start,        period_end,          series,   value
      2026-01-02 05:00:00, 2026-01-03 10:00:00, 2026-01-03 11:00:00, forecast, 72
  - run: PL_INDUS_METEOLOGICA
  - land: meteologica_france
    rows: |
      issued_at,           period_start,        period_end,          series,   value
      2026-01-01 05:00:00, 2026-01-03 09:00:00, 2026-01-03 10:00:00, forecast, 60
      2026-01-01 05:00:00, 2026-01-03 10:00:00, 2026-01-03 11:00:00, forecast, 61
  - land: meteologica_spain
    rows: |
      issued_at,           period_start,        period_end,          series,   value
      2026-01-01 05:00:00, 2026-01-03 10:00:00, 2026-01-03 11:00:00, forecast, -0.4
  - run: PL_INDUS_METEOLOGICA
  - expect: DM.V_FACT_energy_price_forecast_latest
    rows: |
      country, period_start,        price
      FR,      2026-01-03 09:00:00, 60
      FR,      2026-01-03 10:00:00, 72
      ES,      2026-01-03 10:00:00, -0.4
---
name: a corrected issue is fully replaced, and its original is never reapplied
steps:
  - land: meteologica_italy
    as_of: 2026-01-01 06:00:00
    rows: &original |
      issued_at,           period_start,        period_end,          series,   value
      2026-01-01 05:00:00, 2026-01-03 09:00:00, 2026-01-03 10:00:00, forecast, 60
      2026-01-01 05:00:00, 2026-01-03 10:00:00, 2026-01-03 11:00:00, forecast, 61
  - run: PL_INDUS_METEOLOGICA
  - land: meteologica_italy
    as_of: 2026-01-01 08:00:00
    rows: |
      issued_at,           period_start,        period_end,          series,   value
      2026-01-01 05:00:00, 2026-01-03 10:00:00, 2026-01-03 11:00:00, forecast, 99
  - run: PL_INDUS_METEOLOGICA
  - land: meteologica_italy
    as_of: 2026-01-01 07:00:00
    rows: *original
  - run: PL_INDUS_METEOLOGICA
  - &corrected
    expect: DM.FACT_energy_price_forecast
    rows: [{country: IT, period_start: 2026-01-03 10:00:00, price: 99}]
  - run: PL_INDUS_METEOLOGICA
    mode: reload
  - *corrected
---
name: a reload repairs the fact and keeps the issues that Talend wrote
steps:
  - given: DM.FACT_energy_price_forecast
    rows: [{country: DE, issued_at: 2020-01-01 05:00:00, period_start: 2020-01-02 00:00:00, price: 30}]
  - land: meteologica_germany
    rows: |
      issued_at,           period_start,        period_end,          series,   value
      2026-01-01 05:00:00, 2026-01-03 10:00:00, 2026-01-03 11:00:00, forecast, 61
  - run: PL_INDUS_METEOLOGICA
  - sql: UPDATE DM.FACT_energy_price_forecast SET price = 0 WHERE price = 61
  - run: PL_INDUS_METEOLOGICA
    mode: reload
  - expect: DM.FACT_energy_price_forecast
    rows: [{price: 30}, {price: 61}]
---
name: an hourly issue replaces all four quarters of an older one
steps:
  - given: DM.FACT_energy_price_forecast
    rows: |
      country, issued_at,           period_start,        period_end,          price
      FR,      2026-01-01 05:00:00, 2026-01-03 10:00:00, 2026-01-03 10:15:00, 1
      FR,      2026-01-01 05:00:00, 2026-01-03 10:15:00, 2026-01-03 10:30:00, 2
      FR,      2026-01-01 05:00:00, 2026-01-03 11:00:00, 2026-01-03 11:15:00, 3
      FR,      2026-01-01 05:00:00, 2026-01-03 11:15:00, 2026-01-03 11:30:00, 4
      FR,      2026-01-02 05:00:00, 2026-01-03 10:00:00, 2026-01-03 11:00:00, 5
  - expect: DM.V_FACT_energy_price_forecast_latest
    rows: [{price: 3}, {price: 4}, {price: 5}]
---
name: each invalid row is rejected with its line and cause, and the others load
steps:
  - land: meteologica_france
    rows: |
      issued_at,           period_start,        period_end,          series,   value
      2026-01-01 05:00:00, 2026-01-03 09:00:00, 2026-01-03 10:00:00, forecast, "12,5"
      2026-01-01 05:00:00, 2026-01-03 10:00:00, 2026-01-03 11:00:00, forecast, #N/A
      2026-01-01 05:00:00, ,                    2026-01-03 12:00:00, forecast, 3
      2026-01-01 05:00:00, 2026-01-03 12:00:00, 2026-01-03 12:00:00, forecast, 4
      2026-01-01 05:00:00, 2026-01-03 13:00:00, 2026-01-03 14:00:00, #REF!,    5
      2026-01-01 05:00:00, 2026-01-03 14:00:00, 2026-01-03 15:00:00, forecast,
  - run: PL_INDUS_METEOLOGICA
  - expect: DM.FACT_energy_price_forecast
    rows: [{price: 12.5}, {price: null}]
  - expect: STG.rejected_rows
    rows: |
      line, column,       value,               reason
      3,    value,        #N/A,                not a number
      4,    period_start, ,                    must not be empty
      5,    period_end,   2026-01-03 12:00:00, fails the check period_end > period_start
      6,    series,       #REF!,               a spreadsheet error or a rounded id
  - sql: SELECT meta_num_lines, meta_error_lines FROM STG.log_tables WHERE meta_step = 'Staging to ODS'
    rows: [{meta_num_lines: 2, meta_error_lines: 4}]
---
name: without a declared format a file's own values decide, and an unresolved file fails and can be discarded
steps:
  - land: meteologica_france
    name: french.csv
    rows: |
      issued_at,        period_start,     period_end,       series,   value
      01/02/2026 05:00, 13/02/2026 09:00, 13/02/2026 10:00, forecast, "1,234"
      01/02/2026 05:00, 13/02/2026 10:00, 13/02/2026 11:00, forecast, "12,5"
      01/02/2026 05:00, 13/02/2026 11:00, 13/02/2026 12:00, forecast, 1.234
  - land: meteologica_france
    name: american.csv
    rows: |
      issued_at,        period_start,     period_end,       series,   value
      01/02/2026 05:00, 01/13/2026 09:00, 01/13/2026 10:00, forecast, "2,345"
      01/02/2026 05:00, 01/13/2026 10:00, 01/13/2026 11:00, forecast, 2.5
  - land: meteologica_france
    name: point.csv
    rows: [{issued_at: 2026-01-03, period_start: 2026-01-04, period_end: 2026-01-05, series: forecast, value: 3.456}]
  - land: meteologica_france
    name: unresolved.csv
    rows: [{issued_at: 2026-01-04, period_start: 2026-01-04, period_end: 2026-01-05, series: forecast, value: "4,567"}]
  - run: PL_INDUS_METEOLOGICA
    error: "'4,567' (line 2, value) is ambiguous, and no other value in the file resolves it. Set decimal under"
  - expect: DM.FACT_energy_price_forecast
    rows: |
      issued_at,           price
      2026-02-01 05:00:00, 1.234
      2026-02-01 05:00:00, 12.5
      2026-02-01 05:00:00, 1234
      2026-01-02 05:00:00, 2345
      2026-01-02 05:00:00, 2.5
      2026-01-03,          3.456
  - sql: CALL STG.release_batch((SELECT batch_id FROM STG.V_batches WHERE state = 'FAILED'), TRUE)
  - sql: SELECT source_name, state FROM STG.V_batches WHERE state != 'ACCEPTED'
    rows: [{source_name: unresolved.csv, state: DISCARDED}]
---
name: a file with an ambiguous value fails if its other values contradict each other or the feed's format
steps:
  - land: meteologica_france
    rows: |
      issued_at,        period_start,     period_end,       series,   value
      01/02/2026 05:00, 01/13/2026 09:00, 13/01/2026 10:00, forecast, 1
  - run: PL_INDUS_METEOLOGICA
    error: "'13/01/2026 10:00' (line 2, period_end) contradicts '01/13/2026 09:00' (line 2, period_start)"
  - {expect: ODS.ODS_MET_0000_F001_F_H_meteologica_france, rows: []}
  - land: wap_solid_fuels
    rows: [{month: 2024-01, site: A, fuel: x, price: "1,234"}, {month: 2024-01, site: B, fuel: x, price: "12,5"}]
  - run: PL_INDUS_SOLID_FUELS
    error: "'1,234' (line 2, price) is ambiguous, and '12,5' (line 3, price) contradicts decimal = \".\""
  - {land: wap_solid_fuels, rows: [{month: 01/02/2024, site: A, fuel: x}, {month: 01/13/2024, site: B, fuel: x}]}
  - {run: PL_INDUS_SOLID_FUELS, error: contradicts date_order = "DMY"}
  - {expect: ODS.ODS_FIL_0000_F008_F_D_wap_solid_fuels, rows: []}
---
name: a rejected row of a corrected issue keeps the earlier price, and a period that it lacks is removed
steps:
  - land: meteologica_france
    rows: |
      issued_at,  period_start,     period_end,       series,   value
      2026-01-01, 2026-01-02 01:00, 2026-01-02 02:00, forecast, 10
      2026-01-01, 2026-01-02 02:00, 2026-01-02 03:00, forecast, 20
      2026-01-01, 2026-01-02 03:00, 2026-01-02 04:00, forecast, 30
  - run: PL_INDUS_METEOLOGICA
  - land: meteologica_france
    rows: |
      issued_at,  period_start,     period_end,       series,   value
      2026-01-01, 2026-01-02 01:00, 2026-01-02 02:00, forecast, 11
      2026-01-01, 2026-01-02 02:00, 2026-01-02 03:00, forecast, #N/A
  - run: PL_INDUS_METEOLOGICA
  - &prices {expect: DM.FACT_energy_price_forecast, rows: [{price: 11}, {price: 20}]}
  - {run: PL_INDUS_METEOLOGICA, mode: reload}
  - *prices
