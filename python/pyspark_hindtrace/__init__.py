"""Spark 4 looks for data sources in packages whose names start with pyspark_."""

from hindtrace.spark import HindtraceDataSource as DefaultSource

__all__ = ["DefaultSource"]
