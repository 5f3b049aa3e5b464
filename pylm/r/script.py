"""A fit as files for a colleague who has only R."""

import os
from pathlib import Path

from pylm.core.model import Model
from pylm.errors import PylmValueError
from pylm.r.export import export
from pylm.r.files import rds_content
from pylm.rfiles import encode
from pylm.rlang.deparse import deparse_lines
from pylm.sources.storing import replace_files

_SCRIPT = """\
# Reproduces a model that was fitted with pylm. Run it with `Rscript fit.R`, or source() it.

# R's defaults and an English locale, since the order of strings decides reference levels.
options(contrasts = c(unordered = "contr.treatment", ordered = "contr.poly"), na.action = "na.omit")
for (.name in c("en_US.UTF-8", "C.UTF-8")) {{
  if (!l10n_info()[["UTF-8"]]) suppressWarnings(Sys.setlocale("LC_CTYPE", .name))
}}
if (capabilities("ICU")) icuSetCollate(locale = "en_US")
invisible(Sys.setlocale("LC_TIME", "C"))
Sys.setenv(TZ = "UTC")
library(splines)

# The data and any other variables of the model are in fit.rds, beside this script.
.script <- c(
  unlist(lapply(rev(sys.frames()), function(frame) if (is.character(frame$ofile)) frame$ofile)),
  gsub("~+~", " ", sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)), fixed = TRUE),
  "fit.R"
)
invisible(list2env(readRDS(Find(file.exists, file.path(dirname(.script), "fit.rds"))), environment()))

fit <- {call}
print(summary(fit))
"""


def write_script(fit: Model, folder: str | os.PathLike[str]) -> Path:
    """Write `fit.R` and its data, `fit.rds`, and return the script's path. It needs neither R nor rpy2.

    The folder is made if need be, and files of those names are replaced. Only the columns that
    the model uses are written.
    """
    exported = export(fit, "write_script")
    if exported.saved:
        raise PylmValueError("This fit came from R without its data. Pass on R's own file instead.")
    call = "\n".join(line.rstrip() for line in deparse_lines(exported.call.call, exact=True))
    script = Path(folder).expanduser() / "fit.R"
    try:
        script.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise PylmValueError(f"Cannot write to the folder '{folder}': {error.strerror}.") from error
    data = rds_content(encode.named(exported.variables))
    replace_files({script.with_suffix(".rds"): data, script: _SCRIPT.format(call=call).encode()})
    return script
