"""A lake's topics. They are kept in its record, and need no lock: a run goes by those that it began with."""

from dataclasses import asdict, replace

from sizzle.errors import StorageError, UsageError
from sizzle.labels.schema import folded
from sizzle.lake.lake import Lake, Record
from sizzle.lake.layout import RECORD
from sizzle.topics.topic import MOST_TOPICS, Topic


def topics_of(lake: Lake) -> list[Topic]:
    """By name."""
    try:
        topics = [Topic.of(name, **values) for name, values in lake.record.topics.items()]
    except (TypeError, AttributeError, UsageError) as error:
        raise StorageError(f"The topics in {lake.store.uri_of(RECORD)} are damaged ({error}). Restore it.") from error
    return sorted(topics, key=lambda topic: folded(topic.name))


def topic_named(lake: Lake, name: str) -> Topic:
    """Letter case does not count."""
    topics = topics_of(lake)
    if found := [topic for topic in topics if folded(topic.name) == folded(name)]:
        return found[0]
    held = f"It has {', '.join(repr(topic.name) for topic in topics)}" if topics else "`sizzle topics add` adds one"
    raise UsageError(f"The lake has no topic {name!r}. {held}.")


def add_topic(lake: Lake, topic: Topic) -> Topic:
    """Add it, or replace the one of that name, whose spelling, labels and models stay. Gives it as stored."""
    if lake.record.imported:
        raise UsageError(f"{lake.uri} holds the imported set {lake.record.imported}, which has no pictures or speech.")
    if encoder := lake.record.settings.get("visual_encoder"):
        check_encoder(topic, encoder)

    def change(record: Record) -> Record:
        name = next((name for name in record.topics if folded(name) == folded(topic.name)), topic.name)
        if name not in record.topics and len(record.topics) >= MOST_TOPICS:
            raise UsageError(f"A lake holds at most {MOST_TOPICS} topics. Remove one first.")
        values = {key: value for key, value in asdict(topic).items() if key != "name"}
        return replace(record, topics=record.topics | {name: values})

    if not lake.exists:
        lake.refuse_foreign_files()
    lake.change_record(change)
    return topic_named(lake, topic.name)


def remove_topic(lake: Lake, name: str) -> Topic:
    """Its labels and models stay, for if it is added again. `rows.drop_removed_topics` removes its rows."""
    topic = topic_named(lake, name)
    lake.change_record(
        lambda record: replace(record, topics={key: each for key, each in record.topics.items() if key != topic.name})
    )
    return topic


def check_encoder(topic: Topic, visual_encoder: str) -> None:
    from sizzle.encoders.catalog import encoder_named

    if topic.is_in_pictures and not encoder_named(visual_encoder).embed_texts:
        raise UsageError(
            f"The topic {topic.name!r} describes pictures in words, which the visual encoder {visual_encoder} cannot "
            "compare. Run with --visual-encoder siglip2, or add the topic with `--in speech`, or with no prompts, to "
            "be learned from labels."
        )
