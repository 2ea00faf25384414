"""Data files as people save them: text, workbooks, Stata, SPSS, SAS, gretl, Parquet and Feather."""

from betahat.files.datafile import DataFile
from betahat.files.opening import open_file
from betahat.files.options import ReadOptions

__all__ = ["DataFile", "ReadOptions", "open_file"]
