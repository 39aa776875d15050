name: the newest extract replaces a whole hour, and Talend's other hours are retained
domain: dt
steps:
  - given: DM.FACT_kadiska_rum
    rows: |
      window_start,        site,   pages
      2024-03-01 09:00:00, Talend, 1
      2024-03-01 10:00:00, Talend, 1
  - land: kadiska_rum
    rows: |
      window_start,        site,  pages, page_load_us
      2024-03-01 10:00:00, Lyon,  2,     1500
      2024-03-01 11:00:00, Lyon,  3,
      2024-03-01 11:00:00, Milan, 4,
      2024-03-01 11:30:00, Milan, 5,
  - run: PL_DT_KADISKA
  - land: kadiska_rum
    rows: [{window_start: 2024-03-01 11:00:00, pages: 6}]
  - run: PL_DT_KADISKA
  - land: kadiska_rum
    as_of: 2025-01-01 00:00:00
    rows: [{window_start: 2024-03-01 11:00:00, site: Older, pages: 7}]
  - run: PL_DT_KADISKA
  - &fact
    expect: DM.FACT_kadiska_rum
    rows: |
      window_start,        site,   pages, page_load_ms
      2024-03-01 09:00:00, Talend, 1,
      2024-03-01 10:00:00, Lyon,   2,     1.5
      2024-03-01 11:00:00, ,       6,
  - run: PL_DT_KADISKA
    mode: reload
  - *fact
  - expect: STG.rejected_rows
    rows: [{line: 5, column: window_start}]
