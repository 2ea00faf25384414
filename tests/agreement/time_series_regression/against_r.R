# For against_r.py. Weights and restrictions are substituted into the rows, since efp and Fstats take neither.
suppressMessages({
  library(jsonlite)
  library(sandwich)
  library(lmtest)
  library(strucchange)
})
folder <- commandArgs(trailingOnly = TRUE)[1]
back <- function(values, lag) c(rep(NA, lag), head(values, -lag))

columns <- function(case, data) {
  periods <- seq_len(nrow(data))
  slopes <- if (case$is_restricted) cbind(data$x - back(data$x, 1)) else cbind(data$x, back(data$x, 1))
  for (lag in seq_len(case$lags)) slopes <- cbind(slopes, back(data$y, lag))
  if (case$has_trend) slopes <- cbind(slopes, periods)
  levels <- if (case$seasons == "") rep(1, nrow(data)) else model.matrix(~ factor(periods %% 4))
  known <- numeric(nrow(data))
  if (case$is_restricted) known <- known + back(data$x, 1)
  if (case$is_differenced) known <- known + back(data$y, 1)
  list(x = unname(cbind(slopes, levels)), known = known, slopes = seq_len(ncol(slopes)))
}

carried_on <- function(case, data, b, shocks) {
  coming <- nrow(data) - case$steps + seq_len(case$steps)
  for (step in seq_along(coming)) {
    own <- columns(case, data)
    data$y[coming[step]] <- sum(own$x[coming[step], ] * b) + own$known[coming[step]] + shocks[step]
  }
  data$y[coming]
}

answer <- function(case) {
  data <- read.csv(file.path(folder, paste0(case$data, ".csv")))
  own <- columns(case, data)
  roots <- if (case$is_weighted) sqrt(data$w) else rep(1, nrow(data))
  rows <- which(head(complete.cases(own$x, own$known, data$y), -case$steps))
  x <- (own$x * roots)[rows, ]
  y <- ((data$y - own$known) * roots)[rows]
  fit <- lm(y ~ 0 + x)
  errors <- replace(rep(NA, nrow(data)), rows, residuals(fit))
  squares <- na.omit(embed(errors^2, case$tested + 1))
  found <- list(
    estimates = unname(coef(fit))[own$slopes],
    arch = nrow(squares) * summary(lm(squares[, 1] ~ squares[, -1]))$r.squared,
    `break` = max(Fstats(y ~ 0 + x, from = max(floor(0.15 * nrow(x)), ncol(x) + 1))$Fstats),
    forecasts = carried_on(case, data, coef(fit), numeric(case$steps))
  )
  shocks <- diag(sigma(fit) / tail(roots, case$steps))
  responses <- apply(shocks, 1, function(one) carried_on(case, data, coef(fit), one) - found$forecasts)
  found[["forecast errors"]] <- sqrt(rowSums(responses^2))
  # R's recursion starts after k rows, whether or not they determine the coefficients.
  if (qr(head(x, ncol(x)))$rank == ncol(x)) found$cusum <- unname(sctest(efp(y ~ 0 + x))$statistic)
  # bgtest and NeweyWest close the gaps, which betahat counts.
  has_gaps <- any(diff(rows) > 1)
  if (!has_gaps) found$breusch_godfrey <- unname(bgtest(fit, order = case$tested)$statistic)
  covariance <- switch(substr(case$vcov, 1, 3),
    cla = vcov(fit),
    clu = vcovCL(fit, cluster = data$year[rows], type = "HC1"),
    HAC = if (!has_gaps) NeweyWest(fit, lag = as.integer(gsub("\\D", "", case$vcov)), prewhite = FALSE, adjust = TRUE),
    vcovHC(fit, type = case$vcov)
  )
  if (!is.null(covariance)) found$errors <- unname(sqrt(diag(covariance)))[own$slopes]
  found
}

cases <- fromJSON(file.path(folder, "cases.json"), simplifyDataFrame = FALSE)
write_json(lapply(cases, answer), file.path(folder, "answers.json"), digits = I(17))
