from django.conf import settings
from django.db import models


class Identity(models.Model):
    """The account at an OIDC issuer that signs in as a user.

    The table is there with OIDC off too, so that deleting a user always deletes these.
    """

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identities")
    issuer = models.TextField()
    subject = models.TextField()

    class Meta:
        verbose_name_plural = "identities"
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_per_subject"),
            models.UniqueConstraint(fields=["issuer", "user"], name="one_subject_per_user"),
        ]

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"
