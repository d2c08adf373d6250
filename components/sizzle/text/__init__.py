"""Words: transcription, alignment, part of speech and affect."""
