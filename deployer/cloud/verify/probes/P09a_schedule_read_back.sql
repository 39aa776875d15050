-- A scheduled query can be created paused, under the scheduler's account, and reads back as it was sent.
-- Needed by: `deploy plan`, which would otherwise always report changes to the schedules.
-- step schedule every 5 minutes from 00:02 to 23:57
SELECT 1;
