# Fits each case that against_r.py wrote to a folder, and writes the answers beside them.
suppressMessages({ library(ivreg); library(splines); library(jsonlite) })
folder <- commandArgs(TRUE)[1]
cases <- read_json(file.path(folder, "cases.json"))
tables <- lapply(sort(Sys.glob(file.path(folder, "*.csv"))), read.csv, na.strings = "")

# F compares the fit with the constant and the offset alone, as betahat's does.
describe <- function(y, x, z, w, offset, intercept, tol) {
  fit <- if (is.null(z)) lm.wfit(x, y - offset, w, tol = tol) else ivreg.fit(x, y - offset, z, weights = w, tol = tol)
  known <- !is.na(fit$coefficients)
  fitted <- drop(x[, known, drop = FALSE] %*% fit$coefficients[known])
  projected <- if (is.null(z)) fitted else lm.wfit(z, fitted, w, tol = tol)$fitted.values
  explained <- sum(w * (projected - intercept * weighted.mean(projected, w))^2)
  variance <- sum(w * (y - offset - fitted)^2) / (length(y) - fit$rank)
  list(fitted = unname(fitted + offset), rank = fit$rank, F = explained / (fit$rank - intercept) / variance)
}

answer <- function(case) {
  table <- tables[[case$table + 1]]
  table$weight <- if (case$weighted) table$w else 1
  regressors <- terms(as.formula(case$regressors))
  instruments <- if (!is.null(case$instruments)) terms(as.formula(case$instruments))
  fit <- if (is.null(instruments)) lm(regressors, table, weights = weight)
    else ivreg(as.formula(paste(case$regressors, "|", sub("~", "", case$instruments))), data = table, weights = weight)
  frame <- model.frame(fit)
  offset <- if (is.null(model.offset(frame))) 0 else model.offset(frame)
  intercept <- attr(regressors, "intercept")
  by <- function(coded, tol = 1e-7) {
    z <- if (!is.null(instruments)) coded(instruments)
    describe(model.response(frame), coded(regressors), z, model.weights(frame), offset, intercept, tol)
  }
  own <- by(function(terms) model.matrix(terms, frame))
  own$rank <- fit$rank
  if (identical(offset, 0)) {
    own$fitted <- unname(fitted(fit))
    reported <- if (is.null(instruments)) summary(fit)$fstatistic[[1]] else
      tryCatch(summary(fit, diagnostics = FALSE)$waldtest[[1]], error = function(e) NULL)
    if (length(reported) && !is.na(reported)) own$F <- reported
  }
  # The same terms with a dummy for every level, which does not rely on R's rule for choosing contrasts.
  every_level <- function(terms) {
    used <- vapply(as.list(attr(terms, "variables"))[-1], deparse1, "")
    factors <- Filter(function(v) is.factor(v) || is.character(v), frame[intersect(used, names(frame))])
    full <- lapply(factors, function(v) contrasts(factor(v), contrasts = FALSE))
    model.matrix(terms, frame, contrasts.arg = if (length(full)) full)
  }
  list(own = own, every_level = by(every_level), tolerant = by(every_level, 1e-11))
}

answers <- lapply(cases, function(case) {
  tryCatch(suppressWarnings(answer(case)), error = function(e) list(error = conditionMessage(e)))
})
write_json(answers, file.path(folder, "answers.json"), digits = NA, auto_unbox = TRUE, na = "null")
