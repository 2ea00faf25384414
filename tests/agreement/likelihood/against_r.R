# Fits the cases that against_r.py writes. Each estimator gives its parameters in betahat's order, with the inverse
# observed information and the rows' scores; or its own standard errors.
suppressMessages({ library(sandwich); library(survival); library(maxLik) })
folder <- commandArgs(TRUE)[1]
fixest::setFixest_nthreads(1)
fixest::setFixest_notes(FALSE)

formula_of <- function(case, left = "y", more = "offset(off)")
  as.formula(paste(left, "~", paste(c(unlist(case$terms), more), collapse = " + ")), env = parent.frame())
ways_of <- function(case) strsplit(gsub("cluster\\(|\\)", "", case$vcov), ", ")[[1]]
regressors <- function(case, d) {
  formula <- formula_of(case, "", NULL)
  model.matrix(formula, model.frame(formula, d, na.action = na.pass))
}
estfun.scores <- function(x, ...) x$scores

# The sums are sandwich's. The factors for small samples are fixest's, as betahat has them.
covariance <- function(case, d, bread, scores, nested = 0) {
  if (case$vcov == "classical") return(bread)
  n <- nrow(scores); k <- ncol(scores); x <- structure(list(scores = scores), class = "scores")
  if (startsWith(case$vcov, "HC")) return(bread %*% meat(x, adjust = case$vcov == "HC1") %*% bread * n)
  ways <- d[ways_of(case)]
  G <- min(sapply(ways, function(way) length(unique(way))))
  sums <- meatCL(x, cluster = ways, type = "HC0", cadjust = FALSE) * n
  bread %*% sums %*% bread * G / (G - 1) * (n - 1) / (n - k + nested)
}

# `turn` is the derivative of betahat's parameters in R's.
answer <- function(params, vcov, loglik, turn = diag(length(params))) {
  found <- list(params = unname(params), loglik = as.numeric(loglik))
  if (!is.null(vcov)) found$errors <- unname(sqrt(abs(diag(turn %*% vcov %*% t(turn)))))
  Filter(length, found)
}

# For a likelihood that is written out here.
numerically <- function(case, d, by_row, params) {
  scores <- function(at) numericGradient(function(own) d$w * by_row(own), at, eps = 1e-5)
  bread <- solve(-numericGradient(function(at) colSums(scores(at)), params, eps = 1e-4))
  answer(params, covariance(case, d, bread, scores(params)), sum(d$w * by_row(params)))
}

by_glm <- function(case, d) {
  family <- if (case$method == "poisson") poisson() else binomial()
  effects <- unlist(case$effects)
  if (length(effects) && case$vcov != "HC3") {
    formula <- as.formula(paste(deparse1(formula_of(case)), "|", paste(effects, collapse = " + ")))
    fit <- fixest::feglm(formula, d, family, weights = ~w, glm.tol = 1e-12, fixef.tol = 1e-11)
    asked <- switch(case$vcov, classical = "iid", HC0 = , HC1 = "hetero", reformulate(ways_of(case)))
    ssc <- fixest::ssc(!case$vcov %in% c("classical", "HC0"))
    return(answer(coef(fit), vcov(fit, asked, ssc = ssc, vcov_fix = FALSE), NULL))
  }
  formula <- formula_of(case, more = c("offset(off)", sprintf("factor(%s)", effects)))
  fit <- glm(formula, family, d, weights = w, epsilon = 1e-13)
  fit <- glm(formula, family, d, weights = w, start = coef(fit))  # so that its weights are those of the estimates
  own <- !grepl(if (length(effects)) "^factor|Intercept" else "^factor", names(coef(fit)))
  vcov <- if (case$vcov == "HC3") vcovHC(fit, "HC3") else covariance(case, d, vcov(fit), estfun(fit))
  density <- if (case$method == "poisson") dpois(d$y, fitted(fit), TRUE) else dbinom(d$y, 1, fitted(fit), TRUE)
  answer(coef(fit)[own], vcov[own, own], sum(d$w * density))
}

# It serves for the probit too, since glm has the expected information.
by_clm <- function(case, d) {
  effects <- unlist(case$effects)
  formula <- formula_of(case, "factor(y)", c("offset(off)", sprintf("factor(%s)", effects)))
  fit <- ordinal::clm(formula, data = d, weights = w, link = sub("^o", "", case$method), gradTol = 1e-9)
  cuts <- seq_along(fit$alpha)
  slopes <- length(cuts) + grep("^factor", names(fit$beta), invert = TRUE)
  turn <- diag(length(coef(fit)))
  turn <- if (case$method != "probit") turn[c(slopes, cuts), ] else rbind(if (!length(effects)) -turn[1, ], turn[slopes, ])
  nested <- sum(vapply(intersect(effects, ways_of(case)), function(way) length(unique(d[[way]])) - 1, 0))
  # sandwich's estfun leaves out a clm's offset.
  X <- model.matrix(fit)$X[, -1]; cdf <- if (fit$link == "logit") plogis else pnorm
  by_row <- function(p) {
    ends <- c(-Inf, p[cuts], Inf); index <- drop(X %*% p[-cuts]) + d$off
    d$w * log(cdf(ends[d$y + 2] - index) - cdf(ends[d$y + 1] - index))
  }
  vcov <- if (case$vcov != "HC3") covariance(case, d, vcov(fit), numericGradient(by_row, coef(fit)), nested)
  answer(drop(turn %*% coef(fit)), vcov, logLik(fit), turn)
}

# With weights, or clusters, survival has no exact conditional likelihood. So it is summed over the sets of rows.
by_clogit <- function(case, d) {
  if (all(d$w == 1) && case$vcov == "classical") {
    fit <- clogit(formula_of(case, more = c("offset(off)", "strata(person)")), d, control = coxph.control(eps = 1e-11))
    return(answer(coef(fit), vcov(fit), fit$loglik[2]))
  }
  X <- cbind(regressors(case, d)[, -1, drop = FALSE], d$off)
  groups <- split(seq_len(nrow(d)), d$person)
  rivals <- lapply(groups, function(own) combn(length(own), sum(d$y[own]), function(rows) colSums(X[own[rows], , drop = FALSE])))
  owners <- rep(seq_along(groups), sapply(rivals, ncol))
  rivals <- t(do.call(cbind, rivals))
  chosen <- rowsum(X * d$y, d$person)
  by_group <- function(b) drop(chosen %*% c(b, 1) - log(rowsum(exp(rivals %*% c(b, 1)), owners)))
  firsts <- d[sapply(groups, `[`, 1), ]
  k <- ncol(X) - 1
  found <- numerically(case, firsts, by_group, climb(function(b) sum(firsts$w * by_group(b)), numeric(k)))
  rows_factor <- function(n) (n - 1) / (n - k)
  if (case$vcov != "classical") found$errors <- found$errors * sqrt(rows_factor(nrow(d)) / rows_factor(nrow(firsts)))
  found
}

climb <- function(loglik, start)
  optim(start, loglik, method = "BFGS", control = list(fnscale = -1, reltol = 1e-15, ndeps = start * 0 + 1e-5, maxit = 500))$par

# glm.nb holds the dispersion fixed in its covariance.
by_negbin <- function(case, d) {
  fit <- MASS::glm.nb(formula_of(case), d, weights = w, control = glm.control(1e-12, 100))
  X <- model.matrix(fit)
  by_row <- function(b) dnbinom(d$y, 1 / b[length(b)], mu = exp(drop(X %*% b[-length(b)]) + d$off), log = TRUE)
  numerically(case, d, by_row, c(coef(fit), 1 / fit$theta))
}

by_multinom <- function(case, d) {
  fit <- nnet::multinom(formula_of(case, "factor(y)", NULL), d, weights = w, Hess = TRUE, trace = FALSE, reltol = 1e-16, maxit = 1000)
  X <- regressors(case, d)
  scores <- do.call(cbind, lapply(1:2, function(j) X * d$w * ((d$y == j) - fitted(fit)[, j + 1])))
  answer(c(t(coef(fit))), covariance(case, d, solve(fit$Hessian), scores), logLik(fit))
}

by_survreg <- function(case, d) {
  d$low <- ifelse(d$y <= case$limits[[1]], NA, d$y)
  d$high <- ifelse(d$y >= case$limits[[2]], NA, d$y)
  formula <- formula_of(case, "Surv(low - off, high - off, type = 'interval2')", NULL)
  fit <- survreg(formula, d, weights = w, dist = "gaussian", x = TRUE, rel.tolerance = 1e-13)
  slopes <- residuals(fit, "matrix")
  # Its derivative in ln(sigma) is taken from that in the index.
  edge <- pmin(pmax(d$y, case$limits[[1]]), case$limits[[2]]) - d$off - fit$linear.predictors
  scores <- cbind(fit$x * slopes[, "dg"], edge * slopes[, "dg"] - !is.na(d$low + d$high)) * d$w
  turn <- diag(c(coef(fit) * 0 + 1, fit$scale))
  answer(c(coef(fit), fit$scale), covariance(case, d, vcov(fit), scores), logLik(fit), turn)
}

by_heckman <- function(case, d) {
  X <- regressors(case, d); W <- cbind(1, d$x, d$z); seen <- d$s == 1; k <- ncol(X)
  probit <- ordinal::clm(factor(s) ~ x + z, data = d, weights = w, link = "probit", gradTol = 1e-9)
  g <- coef(probit) * c(-1, 1, 1)
  z <- drop(W %*% g)
  mills <- dnorm(z) / pnorm(z)
  columns <- cbind(X, mills)[seen, ]; w <- d$w[seen]; delta <- (mills * (mills + z))[seen]
  second <- lm.wfit(columns, (d$y - d$off)[seen], w)
  b <- second$coefficients[1:k]; lambda <- second$coefficients[[k + 1]]
  sigma <- sqrt(weighted.mean(second$residuals^2 + lambda^2 * delta, w))
  if (case$method == "heckman") {
    by_row <- function(p) {
      r <- (d$y - d$off - drop(X %*% p[1:k])) / p[k + 4]; z <- drop(W %*% p[k + 1:3]); rho <- p[k + 5]
      ifelse(seen, dnorm(r, log = TRUE) - log(p[k + 4]) + pnorm((z + rho * r) / sqrt(1 - rho^2), log.p = TRUE), pnorm(-z, log.p = TRUE))
    }
    return(numerically(case, d, by_row, climb(function(p) sum(d$w * by_row(p)), c(b, g, sigma, lambda / sigma * 0.9))))
  }
  turn <- diag(c(-1, 1, 1)); first <- turn %*% vcov(probit) %*% turn
  inverse <- solve(crossprod(columns, w * columns))
  passed <- lambda * inverse %*% crossprod(columns, w * delta * W[seen, ])
  if (case$vcov == "classical") {
    own <- inverse %*% crossprod(columns, w * (sigma^2 - lambda^2 * delta) * columns) %*% inverse
    variances <- c(diag(own + passed %*% first %*% t(passed)), diag(first))
  } else {
    errors <- matrix(0, nrow(d), k + 1)
    errors[seen, ] <- (w * second$residuals * columns) %*% inverse
    moves <- estfun(probit) %*% turn %*% first
    variances <- diag(covariance(case, d, diag(k + 4), cbind(errors + moves %*% t(passed), moves)))
  }
  answer(c(b, g, lambda), diag(variances[c(1:k, k + 2:4, k + 1)]), NULL)
}

fit_case <- function(case, d) {
  d$off <- eval(str2lang(case$offset), d)
  d$g <- factor(d$g, c("a", "b", "c"))
  switch(case$method, logit = , poisson = by_glm, probit = , ologit = , oprobit = by_clm, clogit = by_clogit,
         negbin = by_negbin, mlogit = by_multinom, tobit = by_survreg, by_heckman)(case, d)
}

cases <- jsonlite::read_json(file.path(folder, "cases.json"))
answers <- lapply(seq_along(cases), function(j) tryCatch(
  suppressWarnings(fit_case(cases[[j]], read.csv(file.path(folder, paste0(j, ".csv"))))),
  error = function(e) list(error = conditionMessage(e))
))
jsonlite::write_json(answers, file.path(folder, "answers.json"), auto_unbox = TRUE, digits = NA)
