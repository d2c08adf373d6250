# Sizzle writes this file once. Your changes to it are kept.
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    max_concurrent_runs: 1 # A lake has one writer.
run_monitoring:
  enabled: true
python_logs:
  managed_python_loggers: [sizzle, sizzle_pipelines]
  python_log_level: INFO
