from tests.training_fixtures import lake, mlflow_server, own_environment, quick_training  # noqa: F401
