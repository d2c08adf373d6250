"""Two DAGs for Airflow 3. Sizzle keeps its own environment; the worker supplies the AWS and MLflow variables."""

import json
import subprocess
from datetime import timedelta

from airflow.sdk import DAG, task
from airflow.sdk.exceptions import AirflowFailException

SIZZLE = "/opt/sizzle/.venv/bin/sizzle"
SOURCE = "s3://footage"
COMMON = ["--lake", "s3://lake", "--config", "/etc/sizzle.toml", "--json"]
NOT_WORTH_RETRYING = (2, 3)  # Wrong settings; published, with too many failed videos.


@task(retries=3, retry_delay=timedelta(minutes=5), retry_exponential_backoff=2)
def sizzle(arguments: list[str]) -> dict[str, object]:
    """What the command prints becomes the task's XCom."""
    done = subprocess.run([SIZZLE, *arguments, *COMMON], stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode in NOT_WORTH_RETRYING:
        raise AirflowFailException(f"Exit code {done.returncode}: {done.stdout}")
    done.check_returncode()
    return json.loads(done.stdout)


with DAG("sizzle_nightly", schedule="0 2 * * *", catchup=False, max_active_runs=1) as nightly:
    sizzle.override(task_id="run")(["run", SOURCE])

# Unpause it once the lake has labels.
with DAG(
    "sizzle_weekly", schedule="0 12 * * 0", catchup=False, max_active_runs=1, is_paused_upon_creation=True
) as weekly:
    sizzle.override(task_id="train")(["train", "--promote"]) >> sizzle.override(task_id="score")(["score"])
