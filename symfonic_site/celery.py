from celery import Celery

app = Celery("symfonic-levers")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()  # Django serves requests on threads, and the current app is per thread.
