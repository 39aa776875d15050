name: reverting an extract of deals removes its changes, and releasing it reapplies them
steps:
  - {land: irm_deals, rows: "deal_id,delivery_date,price\nD1,2027-01-10,30\nD2,2027-01-10,31"}
  - {land: irm_deals, name: bad.csv, rows: "deal_id,delivery_date,price\nD1,2027-01-10,3000\nTEST9,2027-01-10,1"}
  - {land: irm_deals, rows: "deal_id,delivery_date,price\nD2,2027-01-10,31\nD3,2027-01-11,32"}
  - run: PL_INDUS_IRM
  - sql: CALL STG.revert_batches(ARRAY(SELECT batch_id FROM STG.V_batches WHERE source_name = 'bad.csv'))
  - run: PL_INDUS_IRM
  - expect: DM.FACT_irm_energy_deals_daily
    rows: "deal_id,price,in_latest_extract\nD1,30,false\nD2,31,true\nD3,32,true"
  - sql: CALL STG.release_batch((SELECT batch_id FROM STG.V_batches WHERE state = 'REVERTED'), FALSE)
  - run: PL_INDUS_IRM
  - expect: DM.FACT_irm_energy_deals_daily
    rows: "deal_id,price\nD1,3000\nTEST9,1\nD2,31\nD3,32"
---
name: reverting a snapshot accepts the one that it had caused to be held
steps:
  - {land: irm_hubs, rows: "hub\nA\nB"}
  - {land: irm_hubs, name: bad.csv, rows: "hub\n1\n2\n3\n4\n5\n6\n7\n8\n9"}
  - {land: irm_hubs, rows: "hub\nA\nB\nC"}
  - {run: PL_INDUS_IRM, error: is held}
  - sql: CALL STG.revert_batches(ARRAY(SELECT batch_id FROM STG.V_batches WHERE source_name = 'bad.csv'))
  - run: PL_INDUS_IRM
  - {expect: DM.DIM_irm_hubs, rows: "hub\nA\nB\nC"}
---
name: reverting a snapshot reopens Talend's version, and only an accepted batch can be reverted
steps:
  - {given: DM.DIM_meteo_info, rows: [&talend {curve_id: 1, name: A, valid_from: 2020-01-01, is_current: true}]}
  - {land: vendohm_meteo, rows: [{curve_id: 1, name: Wrong}]}
  - sql: CALL STG.revert_batches(ARRAY(SELECT batch_id FROM STG.V_batches))
    error: is pending, so it is not in DM
  - {sql: "CALL STG.revert_batches(['f00d'])", error: There is no batch f00d}
  - run: PL_INDUS_VENDOHM
  - sql: CALL STG.revert_batches(ARRAY(SELECT batch_id FROM STG.V_batches))
  - run: PL_INDUS_VENDOHM
  - {expect: DM.DIM_meteo_info, rows: [*talend]}
---
name: a reload rebuilds a truncated dimension although a key was erased from ODS
steps:
  - {land: vendohm_meteo, as_of: 2026-01-01, rows: "curve_id,name\n1,A\n2,Erased\n3,Removed"}
  - {land: vendohm_meteo, as_of: 2026-01-02, rows: "curve_id,name\n1,B\n2,Erased"}
  - run: PL_INDUS_VENDOHM
  - sql: |
      DELETE FROM ODS.ODS_FIL_0000_F013_F_D_vendohm_meteo WHERE curve_id = '2';
      TRUNCATE TABLE DM.DIM_meteo_info;
  - {run: PL_INDUS_VENDOHM, mode: reload}
  - expect: DM.DIM_meteo_info
    rows: "name,valid_from,valid_to\nA,2026-01-01,2026-01-02\nB,2026-01-02,\nRemoved,2026-01-01,2026-01-02"
---
name: a loader's log rows join their run
steps:
  - sql: CALL STG.write_log('e', CURRENT_TIMESTAMP(), [('r', 'job', 'FIL', 'Source to Bucket', 'OK', 3, 0, 'note')])
  - sql: SELECT job_name, meta_num_lines FROM STG.log_tables INNER JOIN STG.run_jobs USING (meta_run_id)
    rows: [{job_name: job, meta_num_lines: 3}]
---
name: a released snapshot removes its keys again after an erasure and a reload
steps:
  - {land: irm_hubs, rows: "hub\nA\nB\nErased"}
  - {land: irm_hubs, name: second.csv, rows: "hub\nA"}
  - run: PL_INDUS_IRM
  - sql: DELETE FROM ODS.ODS_FIL_0000_F015_F_D_irm_hubs WHERE hub = 'Erased'
  - {run: PL_INDUS_IRM, mode: reload}
  - sql: CALL STG.revert_batches(ARRAY(SELECT batch_id FROM STG.V_batches WHERE source_name = 'second.csv'))
  - run: PL_INDUS_IRM
  - {expect: DM.DIM_irm_hubs, rows: "hub\nA\nB"}
  - sql: CALL STG.release_batch((SELECT batch_id FROM STG.V_batches WHERE state = 'REVERTED'), FALSE)
  - run: PL_INDUS_IRM
  - {expect: DM.DIM_irm_hubs, rows: "hub\nA"}
