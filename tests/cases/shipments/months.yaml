name: a month that is loaded again is replaced in the view, and ODS keeps both loads
domain: sustainability
steps:
  - land: bw_shipments
    rows: |
      calmonth, shipment, shipment_item, cost
      202404,   000122,   1,             5
      202405,   000123,   1,             10
      202405,   000124,   1,             20
  - land: bw_shipments
    text: |
      0CALMONTH;Shipment;Shipment Item;Carrier;Transport Mode;Origin;Destination;Gross Weight (kg);Distance (km);Cost;Currency
      05.2024;000123;1;#;Road;Lyon;Milan;;;1 234,50-;EUR
      Overall Result;;;;;;;;;1 234,50-;EUR
  - run: PL_GSC_CO2Emission_Shipment
  - expect: ODS.V_ODS_BWH_0000_0000_F1000_F_W_CO_MVSDTR01_0010
    rows:
      - {calmonth: 202404, shipment: 000122, cost: 5}
      - {calmonth: 202405, shipment: 000123, cost: -1234.5}
  - expect: ODS.ODS_BWH_0000_0000_F1000_F_W_CO_MVSDTR01_0010
    rows: [{cost: 5}, {cost: 10}, {cost: 20}, {cost: -1234.5}]
---
name: an item that a new load rejects keeps its last valid row
domain: sustainability
steps:
  - {land: bw_shipments, rows: "calmonth,shipment,shipment_item,cost\n202405,1,1,10\n202405,1,2,20"}
  - {land: bw_shipments, rows: "calmonth,shipment,shipment_item,cost\n202405,1,1,X\n202405,2,1,30"}
  - run: PL_GSC_CO2Emission_Shipment
  - {expect: ODS.V_ODS_BWH_0000_0000_F1000_F_W_CO_MVSDTR01_0010, rows: [{cost: 10}, {cost: 30}]}
