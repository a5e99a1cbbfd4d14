"""Settings for the tests and checks, which must never touch the user's own data."""

import os
import tempfile

for name in [name for name in os.environ if name.startswith("LEVERS_")]:
    del os.environ[name]
_data = tempfile.TemporaryDirectory(prefix="levers-tests-")
os.environ["LEVERS_DATA_DIR"] = _data.name
os.environ["LEVERS_DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")

from symfonic_site.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
CELERY_TASK_ALWAYS_EAGER = CELERY_TASK_EAGER_PROPAGATES = True
# It lists every static file for each new client. The tests of a real server cover it.
MIDDLEWARE.remove("servestatic.middleware.ServeStaticMiddleware")  # noqa: F405
