"""Choosing the audio tracks that make up a file's sound, by their labels and by listening to excerpts.

Only a file with several tracks is listened to.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np
import soxr
from av.container import InputContainer

from sizzle.media.channels import Samples, is_signal
from sizzle.media.container import open_container
from sizzle.media.demux import Demuxer
from sizzle.media.probe import Media, probe
from sizzle.media.track_labels import Label, may_accompany, ranked_labels
from sizzle.media.track_likeness import RATE_HZ, Relation, relation
from sizzle.media.tracks import RUN_UP_S, SETTLE_S, SoundReader, Track
from sizzle.timeline import SAMPLE_RATE_HZ

EXCERPTS, EXCERPT_S = 12, 6.0
MAX_STREAMED_S = 600.0  # A file with no index has to be read through, so only this much of it is.
SILENT_POWER = 1e-6  # −60 dBFS, in its loudest tenth of a second.
SURROUND_GAIN = 2.4  # Takes back the room that is left for the peaks of 5.1.
OnRead = Callable[[], object]
Tracks = tuple[int, ...]  # Stream indices.


@contextmanager
def open_probed(
    file: BinaryIO, audio_tracks: Sequence[int] = (), on_read: OnRead = lambda: None
) -> Iterator[tuple[InputContainer, Media]]:
    """If the file has none of `audio_tracks`, which are counted from 1, its tracks are chosen here."""
    with open_container(file, on_read) as (container, _):
        numbers = {stream.index: number for number, stream in enumerate(container.streams.audio, 1)}
        if len(numbers) < 2 or set(audio_tracks) & set(numbers.values()):
            yield container, probe(container, audio_tracks)
            return
        labels, media = ranked_labels(container.streams.audio), probe(container, list(numbers.values()))
        # Broadcast formats hold each channel of a mix as a track of its own.
        are_channels = media.format in ("mxf", "mov") and all(
            each.codec_context and each.codec_context.name.startswith("pcm_") and each.layout.nb_channels == 1
            for each in container.streams.audio
        )
    chosen, damage = _choose(file, media, labels, are_channels, on_read)
    with open_container(file, on_read) as (container, _):
        media = probe(container, [numbers[index] for index in chosen])
        yield container, replace(media, damage=media.damage or damage)


@contextmanager
def open_sound(
    file: BinaryIO, audio_tracks: Sequence[int] = (), on_read: OnRead = lambda: None
) -> Iterator[SoundReader]:
    """A file's sound alone, from its start."""
    with open_probed(file, audio_tracks, on_read) as (_, media):
        pass
    with open_container(file, on_read) as (container, part):
        yield SoundReader(Demuxer(container, part, media, media.audio_streams))


@dataclass(frozen=True)
class _Excerpts:
    sounds: dict[int, Samples]  # By stream. Each is all its excerpts, end to end.
    surround: set[int]
    known: set[int]  # The tracks that hold no more than these do.
    damage: dict[int, str]

    def of(self, tracks: Tracks) -> Samples:
        """Their mix, with surround as loud as a downmix of it would be."""
        return np.sum([self.sounds[each] * (SURROUND_GAIN if each in self.surround else 1) for each in tracks], axis=0)


def _choose(
    file: BinaryIO, media: Media, labels: list[Label], are_channels: bool, on_read: OnRead
) -> tuple[Tracks, str]:
    """The best track that holds sound, with those that belong beside it. Also any damage that silenced one."""
    waiting, tones, damage = [label for label in labels if label.channels], list[int](), ""
    while waiting:
        group = [waiting[0], *(label for label in waiting[1:] if may_accompany(waiting[0], label))]
        excerpts = _listen(file, media, group, on_read)
        audible = [label for label in group if _is_audible(excerpts.sounds[label.stream])]
        silent = [label for label in group if label not in audible]
        damage = next(filter(None, [damage, *(excerpts.damage[label.stream] for label in silent)]), "")
        heard = [label for label in audible if not is_signal(excerpts.sounds[label.stream], RATE_HZ)]
        if heard:
            tracks = tuple(label.stream for label in heard if label is heard[0] or may_accompany(heard[0], label))
            mixes = _mixes(sorted(excerpts.sounds), tracks, excerpts) if are_channels else [(each,) for each in tracks]
            # A microphone may be silent in every excerpt, and silence does no harm to the mix.
            unheard = {each.stream for each in silent if may_accompany(heard[0], each)} - excerpts.known
            return (*_combined(mixes, excerpts), *unheard), damage
        tones += [label.stream for label in audible]
        waiting = [label for label in waiting if label not in group]
    return (tones[0] if tones else labels[0].stream,), damage


def _combined(mixes: Sequence[Tracks], excerpts: _Excerpts) -> Tracks:
    chosen = mixes[0]
    for tracks in mixes[1:]:
        found = relation(excerpts.of(chosen), excerpts.of(tracks))
        if found is Relation.SEPARATE:
            chosen += tracks
        # A downmix can seem fuller than its surround, by favouring the voices.
        elif found is Relation.FULLER and not excerpts.surround & {*chosen}:
            chosen = tracks
    return chosen


def _mixes(channels: list[int], heard: Tracks, excerpts: _Excerpts) -> list[Tracks]:
    """Mono tracks as the mixes that they are channels of: pairs, or six where the fourth is an LFE."""
    mixes = []
    while channels:
        six = channels[:6]
        is_surround = len(six) == 6 and {*six[:3], *six[4:]} <= {*heard} and _is_bass(excerpts.sounds[six[3]])
        own = [*six[:3], *six[4:]] if is_surround else channels[:2]
        mixes.append(tuple(index for index in own if index in heard))
        if len(pair := mixes[-1]) == 2 and _cancel(*(excerpts.sounds[index] for index in pair)):
            mixes[-1] = pair[:1]
        channels = channels[6 if is_surround else 2 :]
    return [tracks for tracks in mixes if tracks]


def _cancel(first: Samples, second: Samples) -> bool:
    return bool(np.var(first + second) < 0.5 * np.var(first - second))


def _is_bass(samples: Samples) -> bool:
    """Or silence. Neighbouring samples differ this little only below about 200 Hz."""
    return bool(np.var(np.diff(samples)) <= 0.025 * np.var(samples)) or not _is_audible(samples)


def _is_audible(samples: Samples) -> bool:
    tenths = samples[: len(samples) - len(samples) % (RATE_HZ // 10)].reshape(-1, RATE_HZ // 10)
    return bool(tenths.var(axis=1).max(initial=0) > SILENT_POWER)


def _listen(file: BinaryIO, media: Media, group: list[Label], on_read: OnRead) -> _Excerpts:
    """All of a short file, or excerpts from all over a long one."""
    media = replace(media, audio_streams=tuple(label.stream for label in group))
    length_s = min(media.claimed_s or 0, math.inf if media.is_indexed else MAX_STREAMED_S)
    step_s = max(length_s / EXCERPTS, EXCERPT_S)
    parts: dict[int, list[Samples]] = {index: [] for index in media.audio_streams}
    damage, empty, end_s = dict.fromkeys(parts, ""), set(parts), -math.inf
    with ExitStack() as held:
        for start_s in (np.arange(EXCERPTS) * step_s + (step_s - EXCERPT_S) / 2).tolist():
            if end_s < 0 or (media.is_indexed and start_s > end_s + 2 * RUN_UP_S):
                held.close()
                container, part = held.enter_context(open_container(file, on_read))
                demuxer = Demuxer(container, part, media, media.audio_streams, start_s - RUN_UP_S)
                tracks = {index: Track(demuxer, index) for index in parts}
            demuxer.sound_from_s, end_s = start_s - RUN_UP_S, start_s + EXCERPT_S
            for index, track in tracks.items():
                parts[index].append(soxr.resample(track.read(start_s, end_s)[:, 0], SAMPLE_RATE_HZ, RATE_HZ))
                damage[index], demuxer.damage = damage[index] or demuxer.damage, ""
                if not track.is_empty:
                    empty.discard(index)
            if has_ended := not demuxer.reaches(end_s + SETTLE_S):
                break
    sounds = {index: np.concatenate(its) for index, its in parts.items()}
    surround = {label.stream for label in group if label.channels > 2}
    is_whole = has_ended and step_s == EXCERPT_S
    return _Excerpts(sounds, surround, set(parts) if is_whole else empty, damage)
