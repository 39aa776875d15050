"""Google Cloud resources other than SQL objects: access, IAM, scheduled queries and cron lines."""
