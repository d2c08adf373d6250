"""Keeping forgotten videos out of a run, under whatever name they come."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from sizzle.ingest.discovery import Listing, SourceFile, ToRead
from sizzle.ingest.hashing import READERS, hash_of
from sizzle.ingest.rows import file_row
from sizzle.lake.forgotten import IN_PLACE_OF_A_NAME, entry_for, key_of, read_entries
from sizzle.lake.lake import Lake
from sizzle.lake.publishing import Publisher
from sizzle.lake.schemas import Row
from sizzle_pipelines.run.plan import Plan
from sizzle_pipelines.run.record import RunRecord
from sizzle_pipelines.run.state import Setback

_UNREAD = "It has the size of a forgotten video, and could not be read to tell whether it is that one."


class ForgottenFiles:
    def __init__(self, lake: Lake, plan: Plan) -> None:
        self._lake, self._plan = lake, plan
        self._entries = read_entries(lake, ["hash", "size_bytes", "source_version", "uri_key", "reason"])

    def drop_known(self, listing: Listing) -> None:
        """Take out of the listing the files that are recognised without being read, as if they were gone."""
        if not self._entries:
            return
        places = {(each["uri_key"], each["source_version"]): each["size_bytes"] for each in self._entries}
        versions = {(each["size_bytes"], each["source_version"]): each["hash"] for each in self._entries}

        def is_forgotten(file: SourceFile) -> bool:
            key, size_bytes, version = key_of(file.uri), file.entry.size_bytes, file.entry.version
            if places.get((key, version)) == size_bytes or (key, None) in places:
                return True
            # An ETag stands for the whole content. A date does so only where nothing better is known.
            return (size_bytes, version) in versions and not (file.store.is_local and versions[size_bytes, version])

        known = self._plan.known.brief
        for file in [file for file in listing.files.values() if not _is_held(file, known) and is_forgotten(file)]:
            del listing.files[file.video_id]
            listing.uris.discard(file.uri)
            self._plan.kept_out.append(file.uri)

    def drop_renamed(self, publisher: Publisher | None, record: RunRecord) -> None:
        """Hash the planned files that have a forgotten video's size. With a `publisher`, a match is noted for good."""
        plan, sizes = self._plan, {each["size_bytes"] for each in self._entries if each["hash"]}
        tasks = [*plan.to_read, *(task for task, _ in plan.to_defer)]
        if suspects := [task for task in tasks if not task.content_id and task.file.entry.size_bytes in sizes]:
            with ThreadPoolExecutor(READERS) as pool:
                hashes = list(pool.map(lambda task: None if record.is_out_of_time() else hash_of(task.file), suspects))
            reasons = {each["hash"]: each["reason"] for each in self._entries if each["hash"]}
            found = [(task, whole) for task, whole in zip(suspects, hashes, strict=True) if whole in reasons]
            unread = {task.video_id for task, whole in zip(suspects, hashes, strict=True) if not whole}
            if not record.is_out_of_time():  # Otherwise no video is started anyway.
                waiting = (task for task in plan.to_read if task.video_id in unread)
                plan.to_defer += [(task, Setback(task.video_id, "deferred", _UNREAD)) for task in waiting]
                plan.to_read = [task for task in plan.to_read if task.video_id not in unread]
            dropped = {task.video_id for task, _ in found}
            plan.to_read = [task for task in plan.to_read if task.video_id not in dropped]
            plan.to_defer = [(task, why) for task, why in plan.to_defer if task.video_id not in dropped]
            plan.kept_out += [task.file.uri for task, _ in found]
            if found and publisher:
                entries = [entry_for(file_row(task.file), whole, reasons[whole]) for task, whole in found]
                self._erase_traces(publisher, [task for task, _ in found], entries)
        if publisher and plan.kept_out:
            record.sources = [IN_PLACE_OF_A_NAME if uri in plan.kept_out else uri for uri in record.sources]

    def _erase_traces(self, publisher: Publisher, tasks: list[ToRead], entries: list[Row]) -> None:
        """Such as the row of a file that was deferred while it arrived. One of other content stays until pruned."""
        from sizzle_pipelines.forgetting.erasing import erase
        from sizzle_pipelines.forgetting.erasure import Erasure

        known = self._plan.known.brief
        names = {task.video_id: task.file.name for task in tasks if not known.get(task.video_id, {}).get("content_id")}
        (erasure := Erasure(names, entries)).save(self._lake)
        erase(self._lake, publisher, erasure)


def _is_held(file: SourceFile, known: Mapping[str, Row]) -> bool:
    """Whether the lake has this very file as a video, which is then no forgotten one."""
    return bool((row := known.get(file.video_id)) and row["content_id"] and file.is_as_in(row))
