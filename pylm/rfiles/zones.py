"""Time zones by the names that R gives them."""

import datetime
import os
import re
import zoneinfo
from contextlib import suppress
from typing import Any

from pylm.errors import PylmValueError

# POSIX's form: a name, the hours west of Greenwich, and perhaps rules for summer time.
_POSIX = re.compile(r"(?:[A-Za-z]{3,}|<[^>]+>)([+-]?)(\d\d?)(?::(\d\d))?(?::(\d\d))?(.*)")


def zone_named(name: str | None) -> datetime.tzinfo:
    """The zone in which R shows times: this computer's if there is no name, and UTC for an unknown one."""
    from tzlocal import get_localzone_name

    name = (name or os.environ.get("TZ") or get_localzone_name() or "UTC").removeprefix(":")
    with suppress(LookupError, ValueError, OSError):
        return zoneinfo.ZoneInfo(name)
    if (posix := _POSIX.fullmatch(name)) is None:
        return datetime.UTC
    if posix[5]:
        raise PylmValueError(
            f'its time zone, "{name}", has rules of its own. In R, give it one such as "Europe/Paris".'
        )
    hours, minutes, seconds = (int(part or 0) for part in posix.group(2, 3, 4))
    west = datetime.timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return datetime.timezone(west if posix[1] == "-" else -west)


def zone_name(zone: Any) -> str:
    """R's name for a zone. None is UTC."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    if name or zone is None:
        return name or "UTC"
    if (offset := zone.utcoffset(None)) is None:
        raise PylmValueError(f'R has no name for the time zone {zone}. Use one such as "Europe/Paris".')
    hours, minutes = divmod(abs(offset) // datetime.timedelta(minutes=1), 60)
    return f"UTC{'-' if offset.days >= 0 else '+'}{hours:02}:{minutes:02}" if offset else "UTC"
