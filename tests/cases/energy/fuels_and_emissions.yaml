name: solid fuel prices mirror the latest snapshot
steps:
  - land: wap_solid_fuels
    rows: |
      month,      site,      fuel, price
      01/01/2024, Rheinberg, coal, 118
      01/02/2024, Rheinberg, coal, 119
  - run: PL_INDUS_SOLID_FUELS
  - land: wap_solid_fuels
    rows: |
      month,    site,      fuel, price
      Feb 2024, Rheinberg, coal, "120,5"
      2024-03,  Rheinberg, coal, 121
  - run: PL_INDUS_SOLID_FUELS
  - expect: DM.FACT_solid_fuel_wap
    rows: [{month: 2024-02-01, price: 120.5}, {month: 2024-03-01, price: 121}]
---
name: a sheet that loses too many rows is held until it is released
steps:
  - land: wap_solid_fuels
    rows: "month,site,fuel\n2024-01,A,x\n2024-02,A,x\n2024-03,A,x\n2024-04,A,x\n2024-05,A,x\n2024-06,A,x\n2024-07,A,x"
  - {land: wap_solid_fuels, rows: [{month: 2024-07, site: A, fuel: x}]}
  - {run: PL_INDUS_SOLID_FUELS, error: "It has 1 valid row, and would replace 7."}
  - {run: PL_INDUS_SOLID_FUELS, mode: reload, error: is held}
  - {sql: SELECT COUNT(*) AS n FROM DM.FACT_solid_fuel_wap, rows: [{n: 7}]}
  - sql: CALL STG.release_batch((SELECT batch_id FROM STG.V_batches WHERE state = 'HELD'), FALSE)
  - run: PL_INDUS_SOLID_FUELS
  - {expect: DM.FACT_solid_fuel_wap, rows: [{month: 2024-07-01}]}
---
name: emissions mirror each year, so a year is retained when the sheet starts the next
steps:
  - land: co2_emissions
    text: "Year,2024\n\nMonth,Site,Scope,Emissions (t)\n1,A,1,1\n2,A,1,2\n3,A,1,3\n4,A,1,4\n5,A,1,5\n6,A,1,6\n7,A,1,7"
  - land: co2_emissions
    text: "Year,2025\n\nMonth,Site,Scope,Emissions (t)\n1,A,1,10\n2,A,1,20"
  - run: PL_SUST_CO2
  - run: PL_INDUS_CO2
  - land: co2_emissions
    text: "Year,2025\n\nMonth,Site,Scope,Emissions (t)\n1,A,1,11"
  - run: PL_SUST_CO2
  - run: PL_INDUS_CO2
  - sql: &totals SELECT year, SUM(emissions_t) AS total FROM DM.FACT_co2_emissions GROUP BY year
    rows: &years [{year: 2024, total: 28}, {year: 2025, total: 11}]
  - {run: PL_INDUS_CO2, mode: reload}
  - {sql: *totals, rows: *years}
---
name: month 13 is rejected, and removes no month of its site
steps:
  - land: co2_emissions
    text: "Year,2025\nMonth,Site,Scope,Emissions (t)\n1,A,1,10\n3,A,1,30\n3,B,1,5"
  - land: co2_emissions
    text: "Year,2025\nMonth,Site,Scope,Emissions (t)\n1,A,1,10\n13,A,1,31"
  - run: PL_SUST_CO2
  - run: PL_INDUS_CO2
  - {expect: DM.FACT_co2_emissions, rows: [{month: 1, emissions_t: 10}, {month: 3, emissions_t: 30}]}
  - {expect: STG.rejected_rows, domain: sustainability, rows: [{line: 4, column: month, value: 13}]}
---
name: an emissions file without a year fails
steps:
  - land: co2_emissions
    text: "Year,to be confirmed\nMonth,Site,Scope,Emissions (t)\n1,A,1,10"
    error: cell B1 must contain the year, but it contains 'to be confirmed'
---
name: each year of emissions is validated separately, so a late year applies and a late correction does not
steps:
  - {land: co2_emissions, as_of: 2026-02-01, text: "Year,2025\nMonth,Site,Scope,Emissions (t)\n1,A,1,10"}
  - run: PL_SUST_CO2
  - {land: co2_emissions, as_of: 2026-01-01, text: "Year,2025\nMonth,Site,Scope,Emissions (t)\n1,A,1,9"}
  - {land: co2_emissions, as_of: 2026-01-01, text: "Year,2024\nMonth,Site,Scope,Emissions (t)\n1,A,1,5"}
  - run: PL_SUST_CO2
  - run: PL_INDUS_CO2
  - {expect: DM.FACT_co2_emissions, rows: [{year: 2024, emissions_t: 5}, {year: 2025, emissions_t: 10}]}
---
name: months that were typed month first fail the sheet, and do not become days of January
steps:
  - {land: wap_solid_fuels, rows: "month,site,fuel\n2/1/2024,A,x\n3/1/2024,B,x\n1/2/2024,B,x\n1/3/2024,B,x"}
  - run: PL_INDUS_SOLID_FUELS
  - {land: wap_solid_fuels, rows: "month,site,fuel\n2/1/2024,A,x\n3/1/2024,A,x"}
  - {run: PL_INDUS_SOLID_FUELS, error: "'3/1/2024' (line 3, month) contradicts date_order"}
  - expect: DM.FACT_solid_fuel_wap
    rows: [{month: 2024-01-02}, {month: 2024-01-03}, {month: 2024-02-01}, {month: 2024-03-01}]
