"""The jobs, their schedules and their alert."""

import dagster as dg

from sizzle_pipelines.orchestration.alert import build_alerts
from sizzle_pipelines.orchestration.assets import FEATURES, MODEL, TABLES, build_assets
from sizzle_pipelines.orchestration.deployment import NEVER, Deployment

UNDER_WAY = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]


def build_definitions(deployment: Deployment) -> dg.Definitions:
    nightly = dg.define_asset_job(
        "nightly", [FEATURES, TABLES], description="Extract, score and publish new and changed videos."
    )
    weekly = dg.define_asset_job(
        "weekly", [MODEL, TABLES], description="Train, promote a better model, and bring the tables up to the champion."
    )
    times = {"nightly": deployment.nightly, "weekly": deployment.weekly}
    return dg.Definitions(
        assets=build_assets(deployment),
        jobs=[nightly, weekly],
        schedules=[_schedule(job, cron, deployment.timezone) for job, cron in times.items() if cron != NEVER],
        sensors=build_alerts(deployment.lake),
    )


def _schedule(job: str, cron: str, timezone: str) -> dg.ScheduleDefinition:
    def unless_still_running(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        unfinished = dg.RunsFilter(job_name=job, statuses=[dg.DagsterRunStatus.QUEUED, *UNDER_WAY])
        if earlier := context.instance.get_run_ids(unfinished, limit=1):
            return dg.SkipReason(f"Run {earlier[0]} has not ended.")
        return dg.RunRequest()

    return dg.ScheduleDefinition(
        job_name=job,
        cron_schedule=cron,
        execution_timezone=timezone,
        execution_fn=unless_still_running,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
