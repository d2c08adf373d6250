# What the launcher's `dagster dev` loads. Dagster keeps a schedule's state under the location's name.
load_from:
  - python_module:
      module_name: sizzle_pipelines.orchestration.location
      location_name: sizzle
