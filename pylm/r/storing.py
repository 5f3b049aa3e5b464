"""The bytes of the R files that pylm writes."""

import gzip

from pylm.rfiles import encode
from pylm.sources.files.source import ALWAYS_ALLOWED_BYTES, MOST_EXPANSION


def rds_content(item: bytes, compress: bool = True) -> bytes:
    """The bytes of an .rds file. They are not compressed further than pylm's own reader allows."""
    content = encode.serialized(item)
    packed = gzip.compress(content, 3, mtime=0) if compress else content  # more effort gains little
    return packed if len(content) <= max(ALWAYS_ALLOWED_BYTES, MOST_EXPANSION * len(packed)) else content
