"""What users of Stata, R, gretl, statsmodels and linearmodels type, and how it is said here.

Each file is a table of advice, with the few lines that fill in what was typed. All of it is text: it knows no data.
"""
