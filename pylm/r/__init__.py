"""The bridge to R. Importing it neither imports rpy2 nor starts R."""

from pylm.r.check import Crosscheck, crosscheck
