name: a row whose cells are shifted deletes no row, although its key is parsed from the wrong cells
steps:
  - land: irm_counter_parties
    text: |
      name,counter_party,country,rating
      "Acme, Inc",ACME,US,A
      Engie,ENGIE,FR,A
  - run: PL_INDUS_IRM
  - land: irm_counter_parties
    text: |
      name,counter_party,country,rating
      Acme, Inc,ACME,US,B
      Engie,ENGIE,FR,B
  - run: PL_INDUS_IRM
  - {expect: STG.rejected_rows, rows: [{line: 2}]}
  - {expect: DM.DIM_irm_counter_parties, rows: &kept "counter_party,rating\nACME,A\nENGIE,B"}
  - {run: PL_INDUS_IRM, mode: reload}
  - {expect: DM.DIM_irm_counter_parties, rows: *kept}
