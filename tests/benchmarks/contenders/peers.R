# The R peers. Answers the same requests as worker.py: one line of JSON in, one out.

library(splines)

fit_fixest <- function(job, table, lean = TRUE) {
  vcov <- switch(job$model$vcov,
    classical = "iid",
    cluster = reformulate(job$model$clusters),
    HAC = fixest::vcov_NW(time = "t", lag = job$lags),
    tolower(job$model$vcov)
  )
  weights <- if (!is.null(job$model$weights)) table[[job$model$weights]]
  # Its HC3 needs parts of the fit that lean throws away.
  lean <- lean && job$model$vcov != "HC3"
  formula <- as.formula(job$formula)
  if (is.null(job$model$method)) {
    by <- if (!is.null(job$model$by)) reformulate(job$model$by)
    return(fixest::feols(formula, table, vcov = vcov, weights = weights, split = by, lean = lean, notes = FALSE))
  }
  # It would otherwise give the inverse information a small-sample factor.
  ssc <- fixest::ssc(K.adj = job$model$vcov != "classical")
  if (job$model$method == "negbin") {
    return(fixest::fenegbin(formula, table, vcov = vcov, ssc = ssc, lean = lean, notes = FALSE))
  }
  fixest::feglm(formula, table, job$model$method, vcov = vcov, ssc = ssc, lean = lean, notes = FALSE)
}

fit_lm <- function(job, table) {
  .weights <- if (!is.null(job$model$weights)) table[[job$model$weights]]
  # Looking for missing values copies the table, so it is done only when there are some.
  fit <- lm(as.formula(job$formula), table, weights = .weights, na.action = job$na_action)
  if (job$model$vcov == "classical") {
    return(coef(summary(fit)))
  }
  vcov <- switch(job$model$vcov,
    cluster = sandwich::vcovCL(fit, cluster = table[job$model$clusters], type = "HC1"),
    HAC = sandwich::NeweyWest(fit, lag = job$lags, prewhite = FALSE, adjust = TRUE),
    sandwich::vcovHC(fit, type = job$model$vcov)
  )
  cbind(coef(fit), sqrt(diag(vcov)))
}

family_of <- function(job) if (job$model$method == "poisson") poisson() else binomial(job$model$method)

link_of <- function(job) sub("^o", "", job$model$method)

# Restates the last parameter on betahat's scale, with its standard error by the delta method.
restate_last <- function(found, value, derivative) {
  last <- nrow(found)
  found[last, 1:2] <- c(value(found[last, 1]), abs(derivative(found[last, 1])) * found[last, 2])
  found
}

alpha_from_theta <- function(found) restate_last(found, function(theta) 1 / theta, function(theta) -1 / theta^2)

# For errors from the expected information, which is the observed one only for logits and Poisson.
estimates_only <- function(found) found[, 1, drop = FALSE]

from_scoring <- function(job, found) if (identical(job$model$method, "probit")) estimates_only(found) else found

table_fixest <- function(job, table) {
  if (grepl("sunab", job$formula)) {
    fit <- fixest::feols(as.formula(job$formula), data = table, cluster = job$model$clusters, notes = FALSE)
    return(fixest::coeftable(fit))
  }
  found <- as.matrix(fit_fixest(job, table)$coeftable)
  if (identical(job$model$method, "negbin")) alpha_from_theta(found) else from_scoring(job, found)
}

fit_glm <- function(job, table) glm(as.formula(job$formula), family_of(job), table, na.action = job$na_action)

table_glm <- function(job, table) {
  fit <- fit_glm(job, table)
  if (job$model$vcov == "HC1") {
    return(cbind(coef(fit), sqrt(diag(sandwich::sandwich(fit, adjust = TRUE)))))
  }
  from_scoring(job, coef(summary(fit)))
}

# It takes no formula, so R's own builds any dummies. Method 3, LDL', is its quickest.
fit_fastglm <- function(job, table) {
  if (job$is_plain) {
    x <- do.call(cbind, c(1, table[job$model$exogenous]))
  } else {
    table <- model.frame(as.formula(job$formula), table, na.action = job$na_action)
    x <- model.matrix(attr(table, "terms"), table)
  }
  if (job$model$method == "negbin") {
    fit <- fastglm::fastglm_nb(x, table$y, method = 3)
    return(cbind(c(fit$coefficients, 1 / fit$theta))) # its errors hold theta fixed
  }
  if (job$model$vcov == "HC1") {
    fit <- fastglm::fastglm(x, table$y, family_of(job), method = 3)
    return(cbind(fit$coefficients, sqrt(diag(sandwich::vcovHC(fit, type = "HC1")))))
  }
  fit <- fastglm::fastglmPure(x, table$y, family_of(job), method = 3)
  from_scoring(job, cbind(fit$coefficients, fit$se))
}

fit_alpaca <- function(job, table) {
  fit <- alpaca::feglm(as.formula(job$formula), table, family_of(job))
  if (job$model$vcov == "classical") {
    return(coef(summary(fit)))
  }
  estimates_only(coef(summary(fit, type = "sandwich"))) # it has no small-sample factor
}

fit_ordinal <- function(job, table) {
  table$y <- ordered(table$y)
  coef(summary(ordinal::clm(as.formula(job$formula), data = table, link = link_of(job), na.action = job$na_action)))
}

fit_mass <- function(job, table) {
  if (job$model$method == "negbin") {
    fit <- MASS::glm.nb(as.formula(job$formula), table, na.action = job$na_action)
    return(cbind(c(coef(summary(fit))[, 1], 1 / fit$theta))) # its errors hold theta fixed
  }
  table$y <- ordered(table$y)
  method <- sub("logit", "logistic", link_of(job))
  coef(summary(MASS::polr(as.formula(job$formula), table, method = method, Hess = TRUE, na.action = job$na_action)))
}

fit_nnet <- function(job, table) {
  fit <- nnet::multinom(as.formula(job$formula), table, Hess = TRUE, trace = FALSE, na.action = job$na_action)
  cbind(c(t(coef(fit))), sqrt(diag(vcov(fit))))
}

# AER's tobit is a wrapper of this call of survreg.
fit_survival <- function(job, table) {
  library(survival) # clogit looks for coxph on the search path
  if (job$model$method == "logit") {
    formula <- as.formula(sub("[|] (.*)", "+ strata(\\1)", job$formula))
    fit <- clogit(formula, table, method = "exact", na.action = job$na_action)
    return(cbind(coef(fit), sqrt(diag(fit$var))))
  }
  formula <- as.formula(sub("y", "Surv(y, y > 0, type = 'left')", job$formula))
  fit <- survreg(formula, table, dist = "gaussian", na.action = job$na_action)
  restate_last(cbind(c(coef(fit), log(fit$scale)), sqrt(diag(fit$var))), exp, exp)
}

fit_vgam <- function(job, table) {
  multinomial <- job$model$method == "mlogit"
  family <- if (multinomial) VGAM::multinomial(refLevel = 1) else VGAM::tobit(Lower = 0)
  fit <- VGAM::vglm(as.formula(job$formula), family, table, na.action = job$na_action)
  found <- cbind(VGAM::coef(fit), sqrt(diag(VGAM::vcov(fit))))
  if (multinomial) {
    return(found)
  }
  found[2, 1] <- exp(found[2, 1]) # from log sigma
  estimates_only(found)
}

fit_systemfit <- function(job, table) {
  instruments <- if (job$model$method == "3sls") reformulate(job$model$exogenous)
  equations <- lapply(job$model$equations, as.formula)
  fit <- systemfit::systemfit(equations, toupper(job$model$method), instruments, table, methodResidCov = "noDfCor")
  cbind(coef(fit), sqrt(diag(vcov(fit))))
}

fit_plm <- function(job, table) {
  library(plm) # pgmm looks for plm on the search path
  panel <- pdata.frame(table, c("worker", "year"))
  if (is.null(job$model$lags)) {
    fit <- plm(as.formula(job$formula), panel, model = sub("^re$", "random", job$model$method))
    return(cbind(coef(fit), sqrt(diag(vcov(fit)))))
  }
  transformation <- if (job$model$method == "blundell_bond") "ld" else "d"
  fit <- pgmm(as.formula(job$formula), panel, effect = "twoways", model = "twosteps", transformation = transformation)
  cbind(coef(fit), sqrt(diag(vcovHC(fit))))[seq_len(1 + length(job$model$exogenous)), ]
}

arima_of <- function(job, table) {
  orders <- c(job$model$orders, 0, 0, 0)
  regressors <- if (length(job$model$exogenous)) as.matrix(table[job$model$exogenous])
  fit <- arima(table$y, orders[1:3], list(order = orders[4:6], period = 12), regressors)
  fit$call$xreg <- regressors # predict would look for it by name
  fit
}

# It has the regressors last.
fit_arima <- function(job, table) {
  fit <- arima_of(job, table)
  dynamic <- seq_along(coef(fit)) <= sum(fit$arma[1:4])
  cbind(coef(fit), sqrt(diag(fit$var.coef)))[order(dynamic), ]
}

var_of <- function(job, table) {
  y <- table[job$model$outcomes]
  if (length(job$model$orders)) do.call(vars::VAR, list(y, job$model$orders)) else vars::VAR(y, lag.max = job$most_lags, ic = "SC")
}

# It has the lags of all variables together, and the constant last.
fit_vars <- function(job, table) {
  fit <- var_of(job, table)
  places <- c(fit$K * fit$p + 1, t(matrix(seq_len(fit$K * fit$p), fit$K)))
  do.call(rbind, lapply(coef(fit), function(equation) equation[places, 1:2]))
}

# For a peer whose search is its own, so that there is nothing to compare.
no_answer <- function(found) {
  force(found)
  matrix(nrow = 0, ncol = 0)
}

adf_urca <- function(job, table) {
  if (length(job$model$orders)) {
    return(cbind(urca::ur.df(table$y, "trend", job$model$orders)@teststat[1]))
  }
  no_answer(urca::ur.df(table$y, "trend", trunc(12 * (nrow(table) / 100)^0.25), "AIC"))
}

# The prior is N(0, 10^2) on each coefficient and inv_chi(1, 5) on sigma. The burn-in is the default, 1,000.
posterior_mcmcpack <- function(job, table) {
  draws <- MCMCpack::MCMCregress(as.formula(job$formula), table, mcmc = job$posterior_draws, B0 = 0.01, c0 = 5, d0 = 5)
  head(cbind(colMeans(draws), apply(draws, 2, sd)), -1)
}

summarise_ivreg <- function(job, table, diagnostics) {
  summary(ivreg::ivreg(as.formula(job$formula), data = table, na.action = job$na_action), diagnostics = diagnostics)
}

printed <- function(result) {
  capture.output(print(result))
  result
}

lm_of <- function(job, table) lm(as.formula(job$formula), table, na.action = job$na_action)

# What is asked of a finished fit. Each takes the fit, its complete rows, and the names of two regressors.
calls <- list(
  print = function(fit, rows, a, b) no_answer(capture.output(print(summary(fit)))),
  table = function(fit, rows, a, b) no_answer(fixest::etable(fit, fit, tex = TRUE)),
  tidy = function(fit, rows, a, b) cbind(coef(summary(fit)), confint(fit))[, 5],
  test = function(fit, rows, a, b) car::linearHypothesis(fit, paste(a, "+", b, "= 1"))$F[2],
  likelihood_ratio = function(fit, rows, a, b) drop1(fit, a, test = "LRT")$LRT[2],
  estimate = function(fit, rows, a, b) car::deltaMethod(fit, paste(a, "/", b))$SE,
  with_vcov = function(fit, rows, a, b) {
    if (inherits(fit, "fixest")) fixest::se(fit, vcov = "hetero") else sqrt(diag(sandwich::vcovHC(fit, "HC1")))
  },
  residuals = function(fit, rows, a, b) residuals(fit),
  influence = function(fit, rows, a, b) cooks.distance(fit),
  vif = function(fit, rows, a, b) as.matrix(car::vif(fit))[1, 1],
  predict = function(fit, rows, a, b) predict(fit, rows, type = "response"),
  slope = function(fit, rows, a, b) marginaleffects::avg_slopes(fit, variables = a)$std.error,
  anova = function(fit, rows, a, b) no_answer(anova(fit)),
  fixed_effects = function(fit, rows, a, b) length(fixest::fixef(fit, notes = FALSE))
)

call_of <- function(job, table) {
  if (is.null(calls[[job$model$call]])) stop("it has no such call")
  as.matrix(calls[[job$model$call]](job$fit, job$rows, job$model$exogenous[1], job$model$exogenous[2]))
}

# Each gives a matrix whose first two columns are the coefficients and their standard errors, or the first alone
# where the errors are not defined as betahat's are.
tasks <- list(
  fixest = list(
    fit = table_fixest,
    call = call_of,
    many = function(job, table) do.call(rbind, lapply(fit_fixest(job, table), function(fit) as.matrix(fit$coeftable))),
    summary = function(job, table) printed(fit_fixest(job, table, lean = FALSE))$coeftable
  ),
  lm = list(fit = fit_lm, call = call_of),
  glm = list(fit = table_glm, call = call_of),
  fastglm = list(fit = fit_fastglm),
  alpaca = list(fit = fit_alpaca),
  ordinal = list(fit = fit_ordinal),
  MASS = list(fit = fit_mass),
  nnet = list(fit = fit_nnet),
  survival = list(fit = fit_survival),
  systemfit = list(fit = fit_systemfit),
  plm = list(fit = fit_plm),
  VGAM = list(fit = fit_vgam),
  arima = list(fit = fit_arima, forecast = function(job, table) sapply(predict(job$fit, job$steps), c)),
  forecast = list(
    orders = function(job, table) no_answer(forecast::auto.arima(ts(table$y, frequency = job$model$season)))
  ),
  vars = list(
    fit = fit_vars,
    bands = function(job, table) cbind(unlist(vars::irf(job$fit, n.ahead = job$steps, runs = job$draws)$irf))
  ),
  MCMCpack = list(posterior = posterior_mcmcpack),
  urca = list(adf = adf_urca),
  tseries = list(adf = function(job, table) cbind(suppressWarnings(tseries::adf.test(table$y, k = job$model$orders))$statistic)),
  marginaleffects = list(
    marginal_effects = function(job, table) as.data.frame(marginaleffects::avg_slopes(job$fit))[c("estimate", "std.error")]
  ),
  ivreg = list(
    fit = function(job, table) coef(summarise_ivreg(job, table, FALSE)),
    summary = function(job, table) coef(printed(summarise_ivreg(job, table, TRUE)))
  )
)

state <- new.env()

requests <- list(
  version = function(request) {
    if (request$package == "fixest") fixest::setFixest_nthreads(0) # 0 means every core
    list(version = sprintf("%s on R %s", packageVersion(request$package), getRversion()))
  },
  load = function(job) {
    table <- data.table::fread(job$path, na.strings = "", data.table = FALSE, showProgress = FALSE)
    for (name in job$categorical) table[[name]] <- factor(table[[name]])
    used <- intersect(names(table), all.vars(reformulate(unlist(c("y", job$model[c("exogenous", "endogenous", "instruments")])))))
    job$na_action <- if (anyNA(table[used])) na.omit else na.pass
    job$is_plain <- !anyNA(table[used]) && all(sapply(table[used], is.numeric))
    job$formula <- job$formulas[[if (job$contender == "fixest") "fixest" else "ivreg"]]
    if (job$contender == "fixest") {
      # i() is its quick way to dummies.
      job$formula <- sub("+ g:x1", "+ i(g, x1, ref = 'g00')", sub("\\+ g\\b", "+ i(g)", job$formula), fixed = TRUE)
    }
    if (job$task == "marginal_effects") job$fit <- fit_glm(job, table)
    if (job$task == "call") {
      job$rows <- table[complete.cases(table[used]), ]
      fit_of <- switch(job$contender, lm = lm_of, glm = fit_glm, fixest = function(...) fit_fixest(..., lean = FALSE))
      job$fit <- fit_of(job, table)
    }
    if (job$task == "forecast") job$fit <- arima_of(job, table)
    if (job$task == "bands") job$fit <- var_of(job, table)
    state$job <- job
    state$table <- table
    list(loaded = TRUE)
  },
  time = function(request) {
    task <- tasks[[state$job$contender]][[state$job$task]]
    best <- Inf
    for (run in seq_len(request$repeats)) {
      table <- data.table::copy(state$table)
      start <- Sys.time()
      found <- task(state$job, table)
      end <- Sys.time()
      best <- min(best, as.numeric(end) - as.numeric(start))
    }
    found <- head(found, 2000) # as in worker.py
    answer <- if (ncol(found)) list(params = I(unname(found[, 1]))) else setNames(list(), character())
    if (ncol(found) > 1) answer$std_errors <- I(unname(found[, 2]))
    list(seconds = best, answer = answer)
  }
)

input <- file("stdin", "r")
while (length(line <- readLines(input, n = 1))) {
  request <- jsonlite::fromJSON(line)
  reply <- tryCatch(requests[[request$do]](request), error = function(e) list(error = conditionMessage(e)))
  cat(jsonlite::toJSON(reply, auto_unbox = TRUE, digits = NA), "\n")
  flush(stdout())
}
