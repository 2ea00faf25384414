# Fits each model that against_r.py wrote to a folder, and writes the answers beside them, in betahat's order.
suppressMessages({ library(vars); library(sandwich); library(systemfit); library(jsonlite) })
folder <- commandArgs(TRUE)[1]

covariance <- function(fit, case, groups) {
  if (case$vcov == "classical") return(vcov(fit))
  if (startsWith(case$vcov, "HAC")) return(NeweyWest(fit, case$hac, prewhite = FALSE, adjust = TRUE))
  if (startsWith(case$vcov, "cluster")) vcovCL(fit, groups, type = "HC1") else vcovHC(fit, case$vcov)
}

lags_of <- function(y, rows, lags) do.call(cbind, lapply(seq_len(ncol(y)), \(j) sapply(lags, \(lag) y[rows - lag, j])))

by_equation <- function(Y, X, case, rows) {
  fits <- lapply(seq_len(ncol(Y)), \(j) lm(Y[, j] ~ 0 + X, weights = if (case$is_weighted) rows$w))
  errors <- sapply(fits, \(fit) sqrt(diag(covariance(fit, case, rows$g))))
  list(params = c(sapply(fits, coef)), std_errors = c(errors))
}

restricted <- function(Y, X, case) {
  colnames(X) <- paste0("x", seq_len(ncol(X)))
  formulas <- lapply(case$series, \(name) reformulate(c("0", colnames(X)), name))
  fit <- systemfit(formulas, "SUR", data = data.frame(Y, X), restrict.matrix = case$R, restrict.rhs = case$r,
                   maxiter = 1000, tol = 1e-11, methodResidCov = "noDfCor", useMatrix = FALSE)
  list(params = unname(coef(fit)))
}

# vec2var takes the covariance over n, so its shocks need a scale.
dynamics <- function(fit, case, coming, scale = 1) {
  forecasts <- predict(fit, n.ahead = case$steps, dumvar = coming)$fcst
  list(
    responses = scale * unlist(irf(fit, n.ahead = case$steps, boot = FALSE)$irf, use.names = FALSE),
    shares = c(sapply(fevd(fit, case$steps), t)),
    forecasts = c(sapply(forecasts, \(own) own[, "fcst"])),
    forecast_errors = scale * c(sapply(forecasts, \(own) own[, "CI"])) / qnorm(0.975),
    loglik = as.numeric(logLik(fit))
  )
}

answer <- function(case) {
  table <- read.csv(file.path(folder, paste0(case$table, ".csv")))
  past <- head(table, -case$steps)
  y <- as.matrix(past[case$series])
  rows <- (case$order + 1):nrow(y)
  terms <- as.matrix(past[rows, unlist(case$exogenous), drop = FALSE])
  others <- setdiff(unlist(case$exogenous), "one")
  given <- if (length(others)) as.matrix(past[others])
  coming <- if (length(others)) as.matrix(tail(table, case$steps)[others])
  if (!is.null(case$rank)) {
    model <- ca.jo(y, K = case$order, spec = "transitory", dumvar = given)
    vectors <- cajorls(model, case$rank)$beta
    changes <- rbind(NA, diff(y))
    X <- cbind(terms, y[rows - 1, ] %*% vectors, lags_of(changes, rows, seq_len(case$order - 1)))
    scale <- sqrt(nrow(X) / (nrow(X) - ncol(X)))
    found <- dynamics(vec2var(model, case$rank), case, coming, scale)
    return(c(by_equation(changes[rows, ], X, case, past[rows, ]), found, list(vectors = c(vectors))))
  }
  X <- cbind(terms, lags_of(y, rows, seq_len(case$order)))
  if (length(case$r)) return(restricted(y[rows, ], X, case))
  found <- by_equation(y[rows, ], X, case, past[rows, ])
  if (case$is_weighted) return(found)
  type <- if (ncol(terms)) "const" else "none"
  fit <- do.call(VAR, list(y, case$order, type, exogen = given))
  found <- c(found, dynamics(fit, case, coming), list(roots = roots(fit)))
  found$chosen <- unname(VARselect(y, 4, type, exogen = given)$selection[1:3])
  found$autocorrelation <- c(serial.test(fit, lags.bg = 2, type = "ES")$serial$statistic)
  found$normality <- c(normality.test(fit)$jb.mul$JB$statistic)
  first <- lm(y[rows, 1] ~ 0 + X)
  of_second <- ncol(terms) + case$order + seq_len(case$order)
  b <- coef(first)[of_second]
  found$granger <- sum(b * solve(covariance(first, case, past$g[rows])[of_second, of_second], b)) / case$order
  found
}

cases <- fromJSON(file.path(folder, "cases.json"), simplifyDataFrame = FALSE)
write_json(lapply(cases, answer), file.path(folder, "answers.json"), digits = I(17), auto_unbox = TRUE)
