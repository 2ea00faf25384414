# Fits each system that against_r.py wrote to a folder, and writes the answers beside them.
suppressMessages({ library(systemfit); library(jsonlite) })
folder <- commandArgs(TRUE)[1]

answer <- function(case) {
  fit <- systemfit(
    lapply(case$equations, as.formula), case$method,
    inst = if (!is.null(case$instruments)) as.formula(case$instruments),
    data = read.csv(file.path(folder, paste0(case$table, ".csv"))),
    restrict.matrix = if (!is.null(case$row)) rbind(unlist(case$row)), restrict.rhs = if (!is.null(case$row)) 1,
    methodResidCov = "noDfCor", maxiter = case$steps, tol = 1e-11, useMatrix = FALSE
  )
  sigma <- if (case$method %in% c("SUR", "3SLS")) fit$residCovEst else fit$residCov
  list(params = unname(coef(fit)), variances = unname(diag(vcov(fit))), sigma = unname(as.matrix(sigma)))
}

answers <- lapply(read_json(file.path(folder, "cases.json")), answer)
write_json(answers, file.path(folder, "answers.json"), digits = NA, auto_unbox = TRUE)
