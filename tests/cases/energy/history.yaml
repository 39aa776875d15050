name: a history reload restores the newest row of each removed hub, counterparty and hedge, and a reload removes it
steps:
  - {land: irm_hubs, rows: [{hub: TTF, country: BE}, {hub: PEG, country: XX}]}
  - {land: irm_hubs, rows: [{hub: TTF, country: BE}, {hub: PEG, country: FR}]}
  - {land: irm_hubs, rows: &hubs [{hub: TTF, country: NL}]}
  - {land: irm_counter_parties, rows: [{counter_party: CP1, rating: B}, {counter_party: CP2, rating: C}]}
  - {land: irm_counter_parties, rows: &parties [{counter_party: CP1, rating: A}]}
  - {land: irm_sites_hedges, rows: [{site: A, commodity: gas, hub: PEG}, {site: A, commodity: power, hub: EPEX}]}
  - {land: irm_sites_hedges, rows: &hedges [{site: A, commodity: gas, hub: TTF}]}
  - {run: PL_INDUS_IRM, mode: history}
  - {expect: DM.DIM_irm_hubs, rows: [{hub: TTF, country: NL}, {hub: PEG, country: FR}]}
  - {expect: DM.DIM_irm_counter_parties, rows: [{counter_party: CP1, rating: A}, {counter_party: CP2, rating: C}]}
  - {expect: DM.DIM_irm_sites_hedges, rows: [{commodity: gas, hub: TTF}, {commodity: power, hub: EPEX}]}
  - {run: PL_INDUS_IRM, mode: reload}
  - {expect: DM.DIM_irm_hubs, rows: *hubs}
  - {expect: DM.DIM_irm_counter_parties, rows: *parties}
  - {expect: DM.DIM_irm_sites_hedges, rows: *hedges}
---
name: a history reload restores a removed solid fuel price, and keeps a corrected one
steps:
  - {land: wap_solid_fuels, rows: "month,site,fuel,price\n2024-01,A,coal,118\n2024-02,A,coal,119"}
  - {land: wap_solid_fuels, rows: "month,site,fuel,price\n2024-02,A,coal,120"}
  - {run: PL_INDUS_SOLID_FUELS, mode: history}
  - {expect: DM.FACT_solid_fuel_wap, rows: [{month: 2024-01-01, price: 118}, {month: 2024-02-01, price: 120}]}
---
name: a history reload restores a removed month of emissions, and keeps a corrected one
steps:
  - {land: co2_emissions, text: "Year,2025\nMonth,Site,Scope,Emissions (t)\n1,A,1,10\n2,A,1,20\n"}
  - {land: co2_emissions, text: "Year,2025\nMonth,Site,Scope,Emissions (t)\n1,A,1,11\n"}
  - run: PL_SUST_CO2
  - {run: PL_INDUS_CO2, mode: history}
  - {expect: DM.FACT_co2_emissions, rows: [{month: 1, emissions_t: 11}, {month: 2, emissions_t: 20}]}
