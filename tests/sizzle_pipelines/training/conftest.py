from tests.training_fixtures import lake, mlflow_server, own_environment  # noqa: F401
