# Fits each event study that against_r.py wrote to a folder, and writes the answers beside them.
suppressMessages({ library(fixest); library(jsonlite) })
setFixest_nthreads(1)
setFixest_notes(FALSE)
folder <- commandArgs(TRUE)[1]

answer <- function(case) {
  table <- read.csv(file.path(folder, paste0(case$table, ".csv")))
  vcov <- if (startsWith(case$vcov, "~")) as.formula(case$vcov) else case$vcov
  if (!case$weighted) table$w <- 1
  fit <- feols(as.formula(case$formula), table, weights = ~w, vcov = vcov, fixef.tol = 1e-10)
  found <- rbind(coeftable(fit), coeftable(summary(fit, agg = "att"))["ATT", , drop = FALSE])
  list(nobs = nobs(fit), names = rownames(found), params = found[, 1], errors = found[, 2])
}

answers <- lapply(read_json(file.path(folder, "cases.json")), answer)
write_json(answers, file.path(folder, "answers.json"), digits = NA, auto_unbox = TRUE)
