name: a deal that is missing from the extract is retained and flagged, also after a reload
steps:
  - given: DM.FACT_irm_energy_deals_daily
    rows: [{deal_id: Talend, delivery_date: 2020-01-01, price: 5}]
  - land: irm_deals
    rows: |
      deal_id, delivery_date, price
      001,     2026-01-01,    10
      001,     2026-01-02,    10
      002,     2026-01-01,    20
      003,     2026-01-01,    30
  - run: PL_INDUS_IRM
  - land: irm_deals
    rows: |
      deal_id, delivery_date, price
      001,     2026-01-02,    11
      003,     2026-01-01,    #N/A
  - run: PL_INDUS_IRM
  - expect: DM.FACT_irm_energy_deals_daily
    rows: &deals |
      deal_id, delivery_date, price, in_latest_extract
      Talend,  2020-01-01,    5,     false
      001,     2026-01-01,    10,    false
      001,     2026-01-02,    11,    true
      002,     2026-01-01,    20,    false
      003,     2026-01-01,    30,    true
  - {run: PL_INDUS_IRM, mode: reload}
  - {expect: DM.FACT_irm_energy_deals_daily, rows: *deals}
---
name: an extract of deals is held if it is empty or loses over half, and a deal can return
steps:
  - {land: irm_deals, rows: "deal_id,delivery_date\n1,2026-01\n2,2026-01\n3,2026-01\n4,2026-01\n5,2026-01\n6,2026-01\n7,2026-01\n8,2026-01\n9,2026-01\n10,2026-01\n11,2026-01\n12,2026-01"}
  - {land: irm_deals, rows: []}
  - {run: PL_INDUS_IRM, error: is held. It is empty.}
  - {land: irm_deals, rows: "deal_id,delivery_date\n1,2026-01\n2,2026-01\n3,2026-01\n4,2026-01\n5,2026-01"}
  - {run: PL_INDUS_IRM, error: "It has 5 valid rows, and would replace 12."}
  - {land: irm_deals, rows: "deal_id,delivery_date\n1,2026-01\n2,2026-01\n3,2026-01\n4,2026-01\n5,2026-01\n6,2026-01"}
  - run: PL_INDUS_IRM
  - sql: &counts SELECT COUNT(*) AS deals, COUNTIF(in_latest_extract) AS latest FROM DM.FACT_irm_energy_deals_daily
    rows: [{deals: 12, latest: 6}]
  - {land: irm_deals, rows: [{deal_id: 12, delivery_date: 2026-01}]}
  - run: PL_INDUS_IRM
  - {sql: *counts, rows: [{deals: 12, latest: 1}]}
---
name: the view adds the latest hub, counterparty and hedge, and keeps a deal that has none
steps:
  - land: irm_deals
    rows: |
      deal_id, delivery_date, site,   hub, counter_party, commodity
      1,       2026-01-01,    Tavaux, TTF, CP1,           gas
      2,       2026-01-01,    Lyon,   PEG, CP2,           gas
  - {land: irm_hubs, rows: [{hub: TTF, country: BE}, {hub: PEG, country: FR}]}
  - {land: irm_hubs, rows: [{hub: TTF, country: NL}]}
  - {land: irm_counter_parties, rows: [{counter_party: CP1, name: Northwind, rating: A-}]}
  - land: irm_sites_hedges
    rows: [{site: Tavaux, commodity: gas, hedge_ratio: 85%}, {site: Tavaux, commodity: power, hedge_ratio: 50%}]
  - run: PL_INDUS_IRM
  - expect: DM.V_FACT_irm_energy_deals_daily
    rows: |
      deal_id, hub_country, counter_party_name, counter_party_rating, hedge_ratio
      1,       NL,          Northwind,          A-,                   0.85
      2,       ,            ,                   ,
---
name: a late extract changes no deal, and a reload keeps those whose extract has expired
steps:
  - {land: irm_deals, as_of: 2026-01-01, rows: [{deal_id: 1, delivery_date: 2025-01-01}]}
  - {land: irm_deals, as_of: 2026-03-01, rows: [{deal_id: 3, delivery_date: 2026-03-01}]}
  - run: PL_INDUS_IRM
  - {land: irm_deals, as_of: 2026-02-01, rows: [{deal_id: 2, delivery_date: 2026-02-01}]}
  - sql: DELETE FROM ODS.ODS_FIL_0000_F014_F_H_irm_deals WHERE meta_business_date < '2026-01-15'
  - {run: PL_INDUS_IRM, mode: reload}
  - expect: DM.FACT_irm_energy_deals_daily
    rows: [{deal_id: 1, in_latest_extract: false}, {deal_id: 3, in_latest_extract: true}]
  - sql: SELECT meta_status FROM STG.log_tables WHERE message LIKE '% is outdated. %'
    rows: [{meta_status: OK}]
