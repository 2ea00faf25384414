"""What an MCMCpack user would run in place of the betahat command."""

from benchmarks.contenders.with_script import json_from
from benchmarks.model import POSTERIOR_DRAWS

SCRIPT = """
words <- commandArgs(TRUE)
table <- read.csv(words[2])
draws <- MCMCpack::MCMCregress(as.formula(words[1]), table, mcmc = as.integer(words[3]), B0 = 0.01, c0 = 5, d0 = 5)
cat('{"params": [', paste(head(colMeans(draws), -1), collapse = ","), ']}')
"""


def command(model, path, run):
    script = SCRIPT.strip().replace("\n", "; ")
    return lambda: json_from("Rscript", "-e", script, model.formula("ivreg"), path, str(POSTERIOR_DRAWS))


command_file = command
