# Fits each dynamic panel that against_r.py wrote to a folder, and writes the answers beside them.
suppressMessages({ library(plm); library(jsonlite) })
folder <- commandArgs(TRUE)[1]

answer <- function(case) {
  table <- pdata.frame(read.csv(file.path(folder, paste0(case$table, ".csv"))), c("id", "t"))
  settings <- case[c("effect", "model", "transformation", "collapse")]
  fit <- suppressWarnings(do.call(pgmm, c(list(as.formula(case$formula), data = table), settings)))
  vcov <- suppressWarnings(vcovHC(fit))
  list(
    params = unname(coef(fit)), errors = unname(sqrt(diag(vcov))), J = unname(sargan(fit)$statistic),
    ar2 = if (case$transformation == "d") c(mtest(fit, 2, vcov)$statistic)[[1]]
  )
}

answers <- lapply(read_json(file.path(folder, "cases.json")), answer)
write_json(answers, file.path(folder, "answers.json"), digits = NA, auto_unbox = TRUE)
