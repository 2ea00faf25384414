# The posterior of each case that against_r.py wrote to a folder: by MCMCpack's Gibbs sampler, or in closed form.
suppressMessages({ library(MCMCpack); library(jsonlite) })
folder <- commandArgs(TRUE)[1]
DRAWS <- 20000

# The first two moments of each parameter, with their simulation errors.
sampled <- function(case, X, y, means, precisions) {
  draws <- MCMCregress(
    y ~ X - 1, mcmc = DRAWS, b0 = means, B0 = diag(precisions), c0 = max(case$df, 1e-9),
    d0 = max(case$df, 1e-9) * case$s^2, marginal.likelihood = if (case$is_proper) "Chib95" else "none"
  )
  kept <- cbind(draws[, seq_len(case$count)], sqrt(draws[, "sigma2"]))
  if (!is.null(case$bounds)) kept <- kept[kept[, 1] > case$bounds[[1]] & kept[, 2] < case$bounds[[2]], ]
  figures <- cbind(kept, scale(kept, scale = FALSE)^2)
  batches <- rowsum(figures, cut(seq_len(nrow(kept)), 100)) / (nrow(kept) / 100)
  list(
    moments = unname(colMeans(figures)), errors = unname(apply(batches, 2, sd)) / 10,
    evidence = if (case$is_proper && is.null(case$bounds)) c(attr(draws, "logmarglike")) else NA
  )
}

# The normal-gamma posterior. A coefficient's prior precision is over sigma^2 / E sigma^2.
conjugate <- function(case, X, y, means, precisions) {
  before <- case$df * case$s^2
  precisions <- precisions * before / (case$df - 2)
  root <- chol(crossprod(X) + diag(precisions))
  b <- drop(backsolve(root, forwardsolve(t(root), crossprod(X, y) + precisions * means)))
  after <- before + sum((y - X %*% b)^2) + sum(precisions * (b - means)^2)
  df <- case$df + length(y) - sum(precisions == 0)
  sigma <- sqrt(after / 2) * exp(lgamma((df - 1) / 2) - lgamma(df / 2))
  own <- seq_len(case$count)
  evidence <- lgamma(df / 2) - lgamma(case$df / 2) + sum(log(precisions)) / 2 - sum(log(diag(root))) +
    (case$df * log(before) - df * log(after) - length(y) * log(pi)) / 2
  list(
    moments = c(b[own], sigma, diag(chol2inv(root))[own] * after / (df - 2), after / (df - 2) - sigma^2),
    evidence = if (case$is_proper) evidence else NA
  )
}

answer <- function(case) {
  table <- as.matrix(read.csv(file.path(folder, paste0(case$table, ".csv"))))
  weighted <- table[, -1] * sqrt(table[, 1])
  method <- if (case$is_conjugate) conjugate else sampled
  found <- method(case, weighted[, -1], weighted[, 1], unlist(case$means), unlist(case$precisions))
  found$evidence <- found$evidence + sum(log(table[, 1])) / 2
  found
}

answers <- lapply(read_json(file.path(folder, "cases.json")), answer)
write_json(answers, file.path(folder, "answers.json"), digits = NA, auto_unbox = TRUE, na = "null")
