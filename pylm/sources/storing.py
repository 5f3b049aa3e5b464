"""Writing files, so that a failure leaves an earlier file whole."""

import os
import shutil
import uuid
from pathlib import Path

from pylm.errors import PylmValueError


def replace_files(contents: dict[Path, bytes]) -> None:
    """Each file is written beside its place, and all are moved there once they are complete."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            target = Path(os.path.realpath(path.expanduser()))  # a link keeps leading to the file
            if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
                raise PylmValueError(f"Cannot write '{path}': it is read-only, or it is not a plain file.")
            draft = target.with_name(f".pylm-{uuid.uuid4().hex}")
            with open(draft, "xb") as file:
                drafts[draft] = target
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for draft, path in drafts.items():
            os.replace(draft, path)
    except OSError as error:
        raise PylmValueError(f"Cannot write '{path}': {error.strerror or error}.") from error
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)
