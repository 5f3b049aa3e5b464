# Reproduces a model that was fitted with pylm. Run it with `Rscript fit.R`, or source() it.

# R's defaults and an English locale, since the order of strings decides reference levels.
options(contrasts = c(unordered = "contr.treatment", ordered = "contr.poly"), na.action = "na.omit")
for (.name in c("en_US.UTF-8", "C.UTF-8")) {
  if (!l10n_info()[["UTF-8"]]) suppressWarnings(Sys.setlocale("LC_CTYPE", .name))
}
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

fit <- lm(formula = mpg ~ poly(wt, 2) + ns(hp, k) + gears + box + day +
    qsec, data = cars, weights = w)
print(summary(fit))
