# Fits each panel that against_r.py wrote to a folder, and writes the answers beside them.
suppressMessages({ library(plm); library(jsonlite) })
folder <- commandArgs(TRUE)[1]

answer <- function(case) {
  table <- pdata.frame(read.csv(file.path(folder, paste0(case$table, ".csv"))), c("firm", "year"))
  formula <- as.formula(case$formula)
  fit <- plm(formula, table, model = case$model)
  own <- function(values) unname(values[unlist(case$names)])
  found <- list(params = own(coef(fit)), errors = own(sqrt(diag(vcov(fit)))))
  if (case$model == "between") return(found)
  found$components <- unname(fit$ercomp$sigma2[c("id", "idios")])
  found$clustered <- own(sqrt(diag(vcovHC(fit, type = "sss"))))
  if (case$is_iv) return(found)
  pooled <- plm(formula, table, model = "pooling")
  found$tests <- list(
    pooling = unname(pFtest(plm(formula, table, model = "within"), pooled)$statistic),
    unit_effects = unname(plmtest(pooled, type = "bp")$statistic)
  )
  found
}

# plm cannot invert its between regression where the periods' dummies have the same means in all units.
attempt <- function(case) tryCatch(answer(case), error = function(e) list(failure = conditionMessage(e)))

answers <- lapply(read_json(file.path(folder, "cases.json")), attempt)
write_json(answers, file.path(folder, "answers.json"), digits = NA, auto_unbox = TRUE)
