# The R side of pylm.r. It runs in an environment of its own, and takes its input as serialized data.

# Evaluates `code` with R's default options, in English and UTF-8, then puts everything back.
with_defaults <- function(code) {
  undo <- list()
  later <- function(step) undo <<- c(list(step), undo)
  on.exit(for (step in undo) suppressWarnings(step()))

  saved <- options(
    contrasts = c(unordered = "contr.treatment", ordered = "contr.poly"), na.action = "na.omit",
    digits = 7, scipen = 0, OutDec = ".", width = 80, max.print = 1e7, useFancyQuotes = "UTF-8",
    show.signif.stars = TRUE, show.coef.Pvalues = TRUE, digits.secs = NULL, expressions = 50000
  )
  later(function() options(saved))

  variables <- Sys.getenv(c("TZ", "LANGUAGE"), NA)
  later(function() {
    Sys.unsetenv(names(variables)[is.na(variables)])
    if (!all(is.na(variables))) do.call(Sys.setenv, as.list(variables[!is.na(variables)]))
    bindtextdomain(NULL)
    as.POSIXlt(Sys.time())  # has the C library, which Python shares, read the zone again
  })
  Sys.setenv(TZ = "UTC", LANGUAGE = "en")
  bindtextdomain(NULL)

  use_locale <- function(category, candidates) {
    before <- Sys.getlocale(category)
    later(function() Sys.setlocale(category, before))
    Find(function(name) nzchar(suppressWarnings(Sys.setlocale(category, name))), candidates)
  }
  english <- c("en_US.UTF-8", "C.UTF-8", "English_United States.utf8")
  use_locale("LC_TIME", "C")
  if (!l10n_info()[["UTF-8"]]) use_locale("LC_CTYPE", english)

  # The order of strings decides the reference level.
  is_english <- identical(sort(c("B", "A", "a", "_")), c("_", "a", "A", "B"))
  if (!is_english || icuGetCollate() != "root") {
    collator <- icuGetCollate("valid")
    if (!collator %in% c("unknown", "ICU not in use")) later(function() icuSetCollate(locale = collator))
    use_locale("LC_COLLATE", english)
    if (capabilities("ICU")) icuSetCollate(locale = "en_US")
  }
  suppressWarnings(code)
}

# An error comes back as its message, so that R does not also write it to the console.
attempt <- function(task, input) {
  tryCatch(list(get(task)(input)), error = function(error) enc2utf8(conditionMessage(error)))
}

# Base R and stats come before the user's globals, and splines need not be attached.
model_environment <- function(variables) {
  functions <- list2env(list(ns = splines::ns, bs = splines::bs), parent = asNamespace("stats"))
  list2env(variables, parent = functions)
}

fit_job <- function(job) {
  home <- model_environment(job$variables)
  if (is.null(job$stored)) return(eval(job$call, home))
  # Only the model frame is at hand, so its columns stand in for the variables while fitting.
  call <- job$call
  terms <- stats::terms(eval(call$formula, home), keep.order = job$keep_order)
  call$formula <- structure(terms, predvars = job$stored)
  fit <- eval(call, home)
  attr(fit$terms, "predvars") <- attr(attr(fit$model, "terms"), "predvars") <- job$predvars
  fit$call <- job$call
  if (inherits(fit, "glm")) fit$formula <- stats::formula(fit$terms)
  fit
}

refit <- function(bytes) with_defaults({
  job <- unserialize(bytes)
  fit <- fit_job(job)
  if (!is.null(job$shown)) fit$call <- job$shown
  fit
})

# A fit's environment may hold anything, so only the plain values that its formula names go along.
send <- function(object) {
  if (inherits(object, "lm") && is.list(object) && inherits(object$terms, "terms")) {
    if (is.null(object$model)) object$model <- tryCatch(stats::model.frame(object), error = function(e) NULL)
    names <- c(all.vars(attr(object$terms, "predvars")), all.vars(object$call$offset))
    home <- environment(object$terms)
    found <- lapply(stats::setNames(nm = names), function(name) {
      tryCatch(get0(name, home), error = function(e) NULL)
    })
    is_plain <- function(value) is.numeric(value) || is.character(value) || is.logical(value) ||
      inherits(value, c("factor", "Date", "POSIXct"))
    # A function of the user's own goes as a mark, so that pylm does not take it for one of that name.
    is_own <- function(name) {
      own <- get0(name, home, mode = "function")
      !is.null(own) && !is.primitive(own) && !isNamespace(topenv(environment(own)))
    }
    own <- Filter(is_own, setdiff(all.names(attr(object$terms, "predvars")), names))
    marks <- lapply(stats::setNames(nm = own), function(name) c)
    environment(object$terms) <- list2env(c(Filter(is_plain, found), marks), parent = emptyenv())
    if (!is.null(object$model)) attr(object$model, "terms") <- NULL
    if (inherits(object$call$formula, "formula")) attributes(object$call$formula) <- NULL
    object$qr <- object$qr["tol"]
    object$residuals <- object$effects <- object$x <- object$y <- object$data <- object$formula <- NULL
    if (is.list(object[["family"]])) object$family <- Filter(is.character, unclass(object$family))
    object$fitted.values <- unname(object$fitted.values)
  }
  serialize(object, NULL, version = 3)
}

summaries_of <- function(fit) if (inherits(fit, "mlm")) unclass(summary(fit)) else list(summary(fit))

printed <- function(fit, summaries) {
  whole <- if (inherits(fit, "mlm")) structure(summaries, class = "listof") else summaries[[1]]
  enc2utf8(utils::capture.output(print(fit), print(whole)))
}

# R's printout of pylm's numbers, which tells a difference in rounding from one in printing.
printed_with <- function(fit, summaries, numbers) {
  fit$coefficients[] <- numbers$coefficients
  for (i in seq_along(summaries)) {
    own <- summaries[[i]]
    estimates <- numbers$coefficients[!own$aliased, i]
    errors <- numbers$errors[!own$aliased, i]
    own$coefficients[] <- c(
      estimates, errors, estimates / errors, 2 * stats::pt(-abs(estimates / errors), own$df[2])
    )
    # This also drops the attributes that R copies from a response such as scale(y), and then prints.
    roots <- sqrt(if (is.null(fit$weights)) 1 else as.double(fit$weights))
    own$residuals <- stats::setNames(numbers$residuals[, i] * roots, names(own$residuals))
    # With no coefficients, R's summary counts the rows of zero weight.
    own$df[2] <- fit$df.residual
    own$sigma <- numbers$sigma[i]
    own$r.squared <- numbers$r_squared[1, i]
    own$adj.r.squared <- numbers$r_squared[2, i]
    if (!is.null(own$fstatistic)) own$fstatistic[1] <- numbers$f[i]
    summaries[[i]] <- own
  }
  printed(fit, summaries)
}

glm_printed_with <- function(fit, own, job) {
  numbers <- job$numbers
  fit$coefficients[] <- numbers$coefficients
  estimates <- numbers$coefficients[!own$aliased]
  errors <- numbers$errors[!own$aliased]
  df <- if (identical(fit$family$dispersion, 1)) Inf else fit$df.residual
  own$coefficients[] <- c(estimates, errors, estimates / errors, 2 * stats::pt(-abs(estimates / errors), df))
  own$dispersion <- c(numbers$dispersion)
  fit$deviance <- own$deviance <- c(numbers$deviance)
  fit$null.deviance <- own$null.deviance <- c(numbers$null_deviance)
  fit$aic <- own$aic <- c(numbers$aic)
  if (job$started) own$iter <- as.integer(numbers$iter)
  printed(fit, list(own))
}

glm_results <- function(fit, own, job) {
  family <- fit$family
  eta <- fit$linear.predictors
  x <- stats::model.matrix(fit)[, !own$aliased, drop = FALSE]
  kept <- seq_len(fit$rank)
  rotated <- if (fit$rank) backsolve(qr.R(fit$qr)[kept, kept, drop = FALSE], t(x), transpose = TRUE) else t(x)
  log_weight <- function(eta) log(family$mu.eta(eta)^2 / family$variance(family$linkinv(eta)))
  step <- 1e-6 * (abs(eta) + (eta == 0))
  counted <- fit$prior.weights > 0
  aic <- fit$aic
  # R counts rows of zero weight in a normal likelihood, which makes it infinite.
  if (family$family == "gaussian" && !all(counted)) {
    aic <- 2 * fit$rank + family$aic(
      fit$y[counted], 1, fit$fitted.values[counted], fit$prior.weights[counted], fit$deviance
    )
  }
  is_count <- family$family %in% c("binomial", "quasibinomial", "poisson", "quasipoisson", "quasi")
  list(
    dispersion = own$dispersion, deviance = fit$deviance, null_deviance = fit$null.deviance, aic = aic,
    predictors = eta,
    spreads = sqrt(colSums(rotated^2)),
    sizes = ifelse(counted, abs(eta) + abs(fit$fitted.values / family$mu.eta(eta)), 0),
    weight_slopes = abs(log_weight(eta + step) - log_weight(eta)) / step,
    total_weight = max(sum(fit$prior.weights), sum(counted)),
    deviance_terms = if (family$family == "gaussian") 0 else sum(fit$prior.weights * (1 + is_count * abs(fit$y))),
    leeway = job$started * fit$control$epsilon * (fit$deviance + 0.1),
    # With an offset, the null deviance takes steps of its own.
    null_leeway = (!is.null(fit$offset)) * fit$control$epsilon * (fit$null.deviance + 0.1)
  )
}

lm_results <- function(fit, summaries, residuals, weights) {
  each <- function(part) unlist(lapply(summaries, part))
  list(
    sigma = each(function(own) own$sigma),
    rss = colSums(weights * residuals^2),
    r_squared = each(function(own) c(own$r.squared, own$adj.r.squared)),
    f = each(function(own) if (is.null(own$fstatistic)) NA else own$fstatistic[1]),
    fitted = unclass(fit$fitted.values),
    offset = if (is.null(fit$offset)) 0 else fit$offset,
    unweighted_rows = if (any(weights == 0)) stats::model.matrix(fit)[weights == 0, ]
  )
}

# R's own results for a job, and what is needed to bound their rounding errors.
results <- function(bytes) with_defaults({
  job <- unserialize(bytes)
  fit <- fit_job(job)
  residuals <- as.matrix(unclass(fit$residuals))
  if (length(job$labels) == nrow(residuals)) {
    if (is.matrix(fit$residuals)) rownames(fit$residuals) <- job$labels else names(fit$residuals) <- job$labels
  }
  summaries <- summaries_of(fit)
  coefficients <- as.matrix(fit$coefficients)
  kept <- seq_len(fit$rank)
  weights <- if (is.null(fit$weights)) rep(1, nrow(residuals)) else fit$weights
  is_glm <- inherits(fit, "glm")
  same_shape <- identical(dim(residuals), dim(job$numbers[[if (is_glm) "predictors" else "residuals"]])) &&
    identical(dim(coefficients), dim(job$numbers$coefficients))
  numbers <- list(
    counts = c(nrow(residuals), ncol(residuals), fit$df.residual, attr(fit$terms, "intercept")),
    coefficients = coefficients,
    errors = unlist(lapply(summaries, function(own) own$coefficients[, 2])),
    residuals = residuals,
    weights = weights,
    triangle = if (fit$rank) qr.R(fit$qr)[kept, kept]
  )
  more <- if (is_glm) glm_results(fit, summaries[[1]], job) else lm_results(fit, summaries, residuals, weights)
  c(lapply(c(numbers, more), as.double), list(
    version = paste(R.version$major, R.version$minor, sep = "."),
    names = enc2utf8(as.character(rownames(coefficients))),
    printout = printed(fit, summaries),
    reprinted = if (!same_shape) character() else if (is_glm) glm_printed_with(fit, summaries[[1]], job)
      else printed_with(fit, summaries, job$numbers)
  ))
})
