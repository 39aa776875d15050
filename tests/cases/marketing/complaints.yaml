name: Talend's cases stay until a snapshot replaces them, and a held snapshot changes nothing
domain: marketing
steps:
  - given: ODS.ODS_SFC_0000_F001_F_M_case
    rows: |
      id, status, meta_ods_insert_date
      a,  Open,   2023-12-01 04:00:00
      a,  Closed, 2024-01-01 04:00:00
  - expect: ODS.VB_sfc_case
    rows: [{id: a, status: Closed}]
  - land: sfc_case
    rows: [{id: b}, {id: c}, {id: d}, {id: e}, {id: f}, {id: g}, {id: h}]
  - land: sfc_case
    rows: [{id: z}]
  - run: PL_MKT_SFC_CASE
    error: is held
  - expect: ODS.VB_sfc_case
    rows: [{id: b}, {id: c}, {id: d}, {id: e}, {id: f}, {id: g}, {id: h}]
---
name: a rejected case keeps its last valid row, and never restores a deleted one
domain: marketing
steps:
  - land: sfc_case
    rows: |
      id,      status, closed_date
      kept,    1,
      broken,  1,
      deleted, 1,
  - land: sfc_case
    rows: |
      id,      status, closed_date
      kept,    2,
      broken,  2,      never
  - land: sfc_case
    rows: |
      id,      status, closed_date
      kept,    3,
      broken,  3,      never
      deleted, 3,      never
  - run: PL_MKT_SFC_CASE
  - expect: ODS.VB_sfc_case
    rows: [{id: kept, status: 3}, {id: broken, status: 1}]
---
name: while an id is unreadable, no case is removed
domain: marketing
steps:
  - land: sfc_case
    rows: [{id: a, status: 1}, {id: b, status: 1}]
  - land: sfc_case
    rows: [{id: a, status: 2}, {id: "#N/A", status: 2}]
  - run: PL_MKT_SFC_CASE
  - expect: ODS.VB_sfc_case
    rows: [{id: a, status: 2}, {id: b, status: 1}]
  - land: sfc_case
    rows: [{id: a, status: 3}]
  - run: PL_MKT_SFC_CASE
  - expect: ODS.VB_sfc_case
    rows: [{id: a, status: 3}]
