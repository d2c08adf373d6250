"""The last step of a run: the exports and the report that its settings ask for."""

from sizzle.lake.lake import Lake
from sizzle_pipelines.run.record import RunRecord
from sizzle_pipelines.settings.groups import Settings


def check_delivery(lake: Lake, settings: Settings) -> None:
    """So that a wrong folder shows at once, and not after the night's work."""
    if settings.delivery.export_to:
        from sizzle.export.export import check_folder

        check_folder(lake, settings.delivery.export_to)


def deliver(lake: Lake, settings: Settings, record: RunRecord) -> None:
    wanted, patience_s = settings.delivery, settings.storage.storage_patience
    if wanted.report:
        from sizzle.report.site import Site

        with record.timing("report"):
            record.report = Site(lake, patience_s=patience_s).update().index_uri
    if wanted.export_to:
        from sizzle.export.nightly import export_new_footage
        from sizzle.render.styling import Style

        out, style = (
            f"{wanted.export_to.rstrip('/')}/{record.run_id}",
            Style(wanted.export_aspect, wanted.export_captions),
        )
        with record.timing("export"):
            for done in export_new_footage(lake, wanted.export, out, wanted.export_top, style, patience_s):
                record.exports += done.files
                record.not_exported |= done.failed
