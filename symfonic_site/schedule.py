"""What the beat asks the workers to do, and every how many seconds."""

_SECONDS = {
    "telemetry.tasks.catch_up": 30,
    "telemetry.tasks.forecast_some": 60,
    "runtime.tasks.write_episodes": 60,
    "runtime.tasks.finish_erasures": 30,
    "runtime.tasks.expire_data": 300,
    "runtime.tasks.expire_ledger": 3600,
    "dashboard.tasks.expire_sessions": 3600,
}
# Each message expires as the next is sent, so none pile up while there is no worker.
SCHEDULE = {
    task: {"task": task, "schedule": seconds, "options": {"expires": seconds}}
    for task, seconds in _SECONDS.items()
}
