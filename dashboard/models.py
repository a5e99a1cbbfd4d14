from django.conf import settings
from django.db import models

from levers.tokens import HashedToken


class ApiToken(HashedToken):
    """Lets a script use the API with its owner's rights."""

    PREFIX = "slt_"

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, editable=False)

    class Meta(HashedToken.Meta):
        verbose_name = "API token"
