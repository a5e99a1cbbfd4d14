from celery import Celery

app = Celery("symfonic-levers")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.update(
    task_ignore_result=True,  # A job's state is in the database.
    task_publish_retry=False,
    broker_connection_max_retries=None,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
)
app.autodiscover_tasks()
app.set_default()  # Django serves requests on threads, and the current app is per thread.
