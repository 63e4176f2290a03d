"""Sizes past which input is refused."""

MIB = 1024 * 1024

FILE_BYTES = 32 * MIB
NESTING = 100
STEP_VALUES = 1_000_000
RENDERED_BYTES = 64 * MIB
CONCURRENCY = 1_000
FILE_ITEMS = 1_000_000
RESPONSE_BYTES = 64 * MIB
UPLOAD_BYTES = 512 * MIB
# Tiny messages cost far more memory than their bytes, so max_bytes alone would not stop an endless stream.
STREAM_MESSAGES = 500_000
REDIRECTS = 20
PATTERN_SECONDS = 3
