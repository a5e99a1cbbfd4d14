"""Times expiry and erasure on tenants of 200,000 made-up rows each.

Usage: python -m benchmarks.retention [URL of an empty PostgreSQL database]
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.installation import Installation

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        product = Installation(Path(scratch), {"LEVERS_DATABASE_URL": "".join(sys.argv[1:2])})
        program = "from benchmarks.retention_data import measure; measure()"
        print(product.run("shell", "-v0", "-c", program))
