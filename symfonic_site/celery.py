import logging
from typing import Any

from celery import Celery, Task
from kombu.exceptions import OperationalError

logger = logging.getLogger(__name__)


class PatientTask(Task):  # type: ignore[type-arg]
    """Each job finds its work in the database, so a broker that is away must not fail a page."""

    def apply_async(self, *args: Any, **options: Any) -> Any:
        try:
            return super().apply_async(*args, **options)
        except (OperationalError, OSError) as error:
            logger.warning("%s waits until the broker is back: %s", self.name, error)
            return None


app: "Celery[Any]" = Celery("symfonic-levers", task_cls=PatientTask)
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.update(
    task_ignore_result=True,  # A job's state is in the database.
    task_publish_retry=False,
    broker_connection_max_retries=None,
    worker_cancel_long_running_tasks_on_connection_loss=True,  # Unset, it warns in each outage.
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
)
app.autodiscover_tasks()
app.set_default()  # Django serves requests on threads, and the current app is per thread.
