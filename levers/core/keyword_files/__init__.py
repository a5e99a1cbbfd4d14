"""Keyword maps as CSV and XLSX files."""

from levers.core.keyword_files.reading import KeywordFile, read_keyword_file
from levers.core.keyword_files.sheets import MAX_BYTES
from levers.core.keyword_files.writing import write_csv, write_xlsx

__all__ = ["MAX_BYTES", "KeywordFile", "read_keyword_file", "write_csv", "write_xlsx"]
