# Tests each set of series that against_r.py wrote to a folder, and writes the answers beside them.
suppressMessages({ library(urca); library(tseries); library(jsonlite) })
folder <- commandArgs(TRUE)[1]

answer <- function(case) {
  table <- as.matrix(read.csv(file.path(folder, paste0(case$table, ".csv"))))
  y <- table[, 1]
  kind <- match(case$trend, c("none", "constant", "trend"))
  relation <- lm.fit(cbind(table[, -1], cbind(1, seq_along(y))[, seq_len(kind - 1)]), y)
  found <- list(
    adf = ur.df(y, c("none", "drift", "trend")[kind], case$lags)@teststat[1],
    acf = c(acf(y, case$most, plot = FALSE)$acf),
    pacf = c(pacf(y, case$most, plot = FALSE)$acf),
    slopes = coef(relation)[seq_len(ncol(table) - 1)],
    engle_granger = ur.df(residuals(relation), "none", case$lags)@teststat[1]
  )
  if (kind == 3) found$adf <- suppressWarnings(adf.test(y, k = case$lags))$statistic
  if (case$lags) found$ljung_box <- Box.test(y, case$lags, "Ljung-Box")$statistic
  if (kind > 1) {
    found$dfgls <- ur.ers(y, model = case$trend, lag.max = case$lags)@teststat
    found$kpss <- ur.kpss(y, c("mu", "tau")[kind - 1], use.lag = case$lags)@teststat
  }
  if (kind > 1 && case$lags) {
    tests <- lapply(c("trace", "eigen"), \(type) ca.jo(table, type, c("none", "trend")[kind - 1], case$lags + 1))
    found$trace <- rev(tests[[1]]@teststat)
    found$max_eigen <- rev(tests[[2]]@teststat)
    found$eigenvalue <- tests[[1]]@lambda[seq_len(ncol(table))]
  }
  lapply(found, unname)
}

answers <- lapply(read_json(file.path(folder, "cases.json")), answer)
write_json(answers, file.path(folder, "answers.json"), digits = I(17), auto_unbox = TRUE)
