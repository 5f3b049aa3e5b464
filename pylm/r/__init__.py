"""The bridge to R. Importing it neither imports rpy2 nor starts R."""

from pylm.r.check import Crosscheck, crosscheck
from pylm.r.convert import from_r, to_r
from pylm.r.script import write_script

__all__ = ["Crosscheck", "crosscheck", "from_r", "to_r", "write_script"]
