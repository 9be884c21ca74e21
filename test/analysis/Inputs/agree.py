"""Reads `clew verify --json` and fails unless every instruction agrees."""

import json
import sys

report = json.load(sys.stdin)
for difference in report["differences"]:
    print(f"{difference['address']}: {difference['kind']}\n  stated    {difference['compiler']}\n"
          f"  recovered {difference['recovered']}")
if report["instructions"] < int(sys.argv[1]):
    sys.exit(f"only {report['instructions']} instructions were compared")
sys.exit(report["agree"] != report["instructions"] or report["not_compared"] != 0)
