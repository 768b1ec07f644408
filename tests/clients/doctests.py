"""Runs the doctests that PySpark ships on the server of SPARK_REMOTE, and writes each example's outcome to a file."""

import doctest
import importlib
import json
import re
import sys
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

MODULES = [
    *("dataframe", "column", "window", "connect.group", "connect.functions.builtin", "connect.tvf", "connect.catalog"),
    *("connect.conf", "connect.readwriter", "connect.observation", "connect.udf", "udf", "udtf", "session"),
]
# The others there start or stop sessions of their own.
OF_A_SESSION = re.compile(r"SparkSession\.(sql|range|table|createDataFrame|udf|udtf|catalog|conf|read|tvf)$")
outcomes: dict[str, str] = {}


class Runner(doctest.DocTestRunner):
    def report_success(self, out: Any, test: doctest.DocTest, example: doctest.Example, got: str) -> None:
        outcomes[f"{test.name}:{example.lineno}"] = "passed"

    def report_failure(self, out: Any, test: doctest.DocTest, example: doctest.Example, got: str) -> None:
        outcomes[f"{test.name}:{example.lineno}"] = "other output"

    def report_unexpected_exception(
        self, out: Any, test: doctest.DocTest, example: doctest.Example, exc_info: Any
    ) -> None:
        error = exc_info[1]
        outcomes[f"{test.name}:{example.lineno}"] = f"{type(error).__name__} {getattr(error, 'getCondition', str)()}"


spark = SparkSession.builder.getOrCreate()
runner = Runner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.IGNORE_EXCEPTION_DETAIL)
for name in MODULES:
    module = importlib.import_module(f"pyspark.sql.{name}")
    names = vars(importlib.import_module(f"pyspark.sql.{name.removeprefix('connect.')}"))
    for test in doctest.DocTestFinder().find(module, globs=names | {"spark": spark}):
        if name != "session" or OF_A_SESSION.search(test.name):
            runner.run(test)
Path(sys.argv[1]).write_text(json.dumps(outcomes))
