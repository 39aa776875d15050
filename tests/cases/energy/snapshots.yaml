name: a snapshot is held if over 20% and more than 5 of the last applied rows are missing or rejected
steps:
  - land: irm_hubs
    name: thirty.csv
    rows: "hub\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n23\n24\n25\n26\n27\n28\n29\n30"
  - land: irm_hubs
    name: a-fifth-less.csv
    rows: "hub\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n23\n24"
  - land: irm_hubs
    name: three-lost-three-rejected.csv
    rows: "hub\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n#N/A\n#N/A\n#REF!"
  - land: irm_hubs
    name: as-many-as-the-held-one.csv
    rows: "hub\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18"
  - land: irm_hubs
    name: five-less.csv
    rows: "hub\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19"
  - run: PL_INDUS_IRM
  - expect: STG.V_batches
    rows: |
      source_name,                   state
      thirty.csv,                    ACCEPTED
      a-fifth-less.csv,              ACCEPTED
      three-lost-three-rejected.csv, HELD
      as-many-as-the-held-one.csv,   HELD
      five-less.csv,                 ACCEPTED
  - {sql: SELECT COUNT(*) AS n FROM DM.DIM_irm_hubs, rows: [{n: 19}]}
---
name: a released snapshot closes versions at its extraction time, a discarded one closes none, also on reload
steps:
  - {land: vendohm_spot, as_of: 2026-01-01, rows: [{curve_id: 1}]}
  - {land: vendohm_spot, as_of: 2026-01-02, rows: []}
  - {run: PL_INDUS_VENDOHM, error: is held}
  - sql: CALL STG.release_batch((SELECT batch_id FROM STG.V_batches WHERE state = 'HELD'), TRUE)
  - {land: vendohm_spot, as_of: 2026-01-03, rows: [{curve_id: 1}, {curve_id: 2}]}
  - {land: vendohm_spot, as_of: 2026-01-04, rows: []}
  - {run: PL_INDUS_VENDOHM, error: is held}
  - sql: CALL STG.release_batch((SELECT batch_id FROM STG.V_batches WHERE state = 'HELD'), FALSE)
  - run: PL_INDUS_VENDOHM
  - &versions
    expect: DM.DIM_energy_price_info
    rows: |
      curve_id, valid_from, valid_to
      1,        2026-01-01, 2026-01-04
      2,        2026-01-03, 2026-01-04
  - {run: PL_INDUS_VENDOHM, mode: reload}
  - *versions
---
name: a snapshot that is released after a newer one does not overwrite it
steps:
  - {land: wap_solid_fuels, rows: [{month: 2024-01, site: A, fuel: x, price: 1}]}
  - {land: wap_solid_fuels, rows: []}
  - {land: wap_solid_fuels, rows: [{month: 2024-01, site: A, fuel: x, price: 3}]}
  - run: PL_INDUS_SOLID_FUELS
  - sql: |
      INSERT INTO STG.batch_events (feed, batch_id, event, recorded_at)
      SELECT feed, batch_id, 'RELEASED', CURRENT_TIMESTAMP() FROM STG.V_batches WHERE state = 'HELD'
  - run: PL_INDUS_SOLID_FUELS
  - {expect: DM.FACT_solid_fuel_wap, rows: [{price: 3}]}
---
name: a reload does not treat a rejected row as a deletion once its record has expired
steps:
  - {land: wap_solid_fuels, rows: [{month: 2024-01, site: A, fuel: x}, {month: 2024-01, site: B, fuel: x}]}
  - {land: wap_solid_fuels, rows: [{month: 2024-01, site: A, fuel: x}, {month: soon, site: B, fuel: x}]}
  - run: PL_INDUS_SOLID_FUELS
  - sql: TRUNCATE TABLE STG.rejected_rows
  - {run: PL_INDUS_SOLID_FUELS, mode: reload}
  - {expect: DM.FACT_solid_fuel_wap, rows: [{site: A}, {site: B}]}
---
name: composite keys with equal concatenations stay distinct, and the sheet replaces Talend's rows
steps:
  - given: DM.DIM_irm_sites_hedges
    rows: [{site: a, commodity: b | c}, {site: a, commodity: b | c}, {site: closed, commodity: gas}]
  - land: irm_sites_hedges
    rows: &hedges [{site: a | b, commodity: c, hub: X}, {site: a, commodity: b | c, hub: Y}]
  - run: PL_INDUS_IRM
  - {expect: DM.DIM_irm_sites_hedges, rows: *hedges}
