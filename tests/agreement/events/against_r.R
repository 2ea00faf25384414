# Fits each event study that against_r.py wrote to a folder, and writes the answers beside them.
suppressMessages({ library(fixest); library(jsonlite) })
setFixest_nthreads(1)
setFixest_notes(FALSE)
folder <- commandArgs(TRUE)[1]

answer <- function(case) {
  table <- read.csv(file.path(folder, paste0(case$table, ".csv")))
  vcov <- if (startsWith(case$vcov, "~")) as.formula(case$vcov) else case$vcov
  if (!case$weighted) table$w <- 1
  # fixest counts the effects' exact rank only if they are not nested in clusters, so that factor is applied here.
  is_clustered <- startsWith(case$vcov, "~")
  counting <- if (is_clustered) ssc(K.adj = FALSE) else ssc(K.exact = TRUE)
  fit <- feols(as.formula(case$formula), table, weights = ~w, vcov = vcov, ssc = counting, fixef.tol = 1e-10)
  found <- rbind(coeftable(fit), coeftable(summary(fit, agg = "att"))["ATT", , drop = FALSE])
  if (is_clustered) {
    dummies <- do.call(cbind, lapply(fit$fixef_id, function(id) outer(id, unique(id), "==")))
    K <- length(fit$coefficients) + qr(dummies)$rank - fit$fixef_sizes[["firm"]] + 1
    found[, 2] <- found[, 2] * sqrt((nobs(fit) - 1) / (nobs(fit) - K))
  }
  list(nobs = nobs(fit), names = rownames(found), params = found[, 1], errors = found[, 2])
}

attempt <- function(case) tryCatch(answer(case), error = function(e) list(error = conditionMessage(e)))
answers <- lapply(read_json(file.path(folder, "cases.json")), attempt)
write_json(answers, file.path(folder, "answers.json"), digits = NA, auto_unbox = TRUE)
