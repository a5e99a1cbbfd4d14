import os

import pytest

from levers.embeddings import EmbeddingError, embedder


def need_the_model():
    """It is downloaded once. Without a way to the hub the test is skipped, except in CI."""
    try:
        embedder()
    except EmbeddingError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
