# For arima_against_r.py: writes R's own series, or fits its cases.
library(jsonlite)
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]

if (arguments[2] == "series") {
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
  write_json(found, file.path(folder, "series.json"), digits = I(17), na = "null", auto_unbox = TRUE)
} else {
  answer <- function(case) {
    y <- as.numeric(case$y)
    x <- if (length(case$x)) matrix(as.numeric(case$x))
    fits <- list()
    for (method in c("CSS-ML", "ML")) {
      fit <- tryCatch(suppressWarnings(arima(
        y, case$order, list(order = case$seasonal, period = case$period),
        xreg = x, include.mean = case$mean, method = method
      )), error = function(e) NULL)
      if (!is.null(fit) && is.finite(fit$loglik)) {
        fits <- c(fits, list(list(loglik = fit$loglik, coef = I(unname(fit$coef)))))
      }
    }
    fits
  }
  cases <- fromJSON(file.path(folder, "cases.json"), simplifyDataFrame = FALSE)
  write_json(lapply(cases, answer), file.path(folder, "answers.json"), digits = I(17), auto_unbox = TRUE)
}
