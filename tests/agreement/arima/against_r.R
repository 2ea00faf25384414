# For against_r.py: gives R's own series, or fits its cases.
library(jsonlite)
folder <- commandArgs(trailingOnly = TRUE)[1]
attempt <- function(value) tryCatch(suppressWarnings(value), error = function(e) NULL)

series <- function() {
  found <- list()
  for (package in c("datasets", "forecast", "tseries", "MASS", "lmtest", "strucchange")) {
    for (item in data(package = package)$results[, "Item"]) {
      place <- new.env()
      suppressWarnings(data(list = sub(".*\\((.*)\\)", "\\1", item), package = package, envir = place))
      x <- place[[sub(" .*", "", item)]]
      if (is.ts(x) && is.numeric(x)) {
        columns <- lapply(seq_len(min(NCOL(x), 3)), function(j) as.numeric(as.matrix(x)[, j]))
        found[[paste0(package, "/", sub(" .*", "", item))]] <- list(period = frequency(x), columns = columns)
      }
    }
  }
  found
}

fitted_by <- function(method, case) {
  x <- if (length(case$x)) matrix(as.numeric(case$x))
  fixed <- rep(NA_real_, sum(case$order, case$seasonal, case$mean, !is.null(x)))
  fixed[switch(case$held, `ar[1]` = 1, x = length(fixed), 0)] <- 0
  fit <- attempt(arima(
    as.numeric(case$y), case$order, list(order = case$seasonal, period = case$period),
    xreg = x, include.mean = case$mean, method = method, fixed = fixed
  ))
  if (is.null(fit) || !is.finite(fit$loglik)) {
    return(NULL)
  }
  errors <- replace(fixed, is.na(fixed), suppressWarnings(sqrt(diag(fit$var.coef))))
  list(loglik = fit$loglik, coef = I(unname(fit$coef)), errors = I(errors))
}

# The regression is taken out first, and the level too, since R's diffuse prior is centred on 0.
ahead <- function(case) {
  n <- length(case$levels)
  count <- sum(case$order, case$seasonal)
  lost <- case$d + case$D
  x <- c(case$regressor, tail(case$regressor, case$steps))
  level <- if (!case$mean) 0 else case$ours[count + 1] * (if (lost) seq_along(x) else 1)
  known <- numeric(length(x)) + level + if (length(case$x)) tail(case$ours, 1) * x else 0
  if (lost) known <- known + case$levels[1] - known[1]
  fit <- arima(
    case$levels - head(known, n), case$order + c(0, case$d, 0),
    list(order = case$seasonal + c(0, case$D, 0), period = case$period),
    include.mean = FALSE, method = "ML", fixed = head(case$ours, count), transform.pars = FALSE, kappa = 1e8
  )
  found <- predict(fit, case$steps)
  list(mean = c(found$pred) + tail(known, case$steps), spread = c(found$se) / sqrt(fit$sigma2))
}

answer <- function(case) {
  fits <- Filter(Negate(is.null), lapply(c("CSS-ML", "ML"), fitted_by, case))
  list(fits = fits, ahead = if (length(case$ours)) attempt(ahead(case)))
}

cases <- fromJSON(file.path(folder, "cases.json"), simplifyDataFrame = FALSE)
found <- if (identical(cases, "series")) series() else lapply(cases, answer)
write_json(found, file.path(folder, "answers.json"), digits = I(17), na = "null", null = "null", auto_unbox = TRUE)
