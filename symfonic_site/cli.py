"""The `symfonic-levers` command. Django is imported late, so that `--help` is instant."""

import atexit
import gc
import os
import sys

from symfonic_site import __version__

USAGE = """\
usage: symfonic-levers COMMAND [ARGUMENTS]

  serve [--host H] [--port P] [--workers N]   Run the dashboard, API, gateway and worker
  worker, beat                                Run jobs and their schedule, for `serve --no-worker`
  demo [--host H] [--port P]                  The same, on simulated sample data
  apply FILE [--dry-run]                      Publish a composition file
  export TENANT                               Print a tenant's composition file
  key TENANT...                               Print a new gateway key
  import TENANT FILE [--tools FILE]           Load past conversations as evidence
  route TENANT FILE                           Print the decision for each line of a file
  report TENANT [--json]                      Print totals and evidence for the live version
  keywords import TENANT FILE [--publish]     Preview or publish a CSV or XLSX keyword map
  keywords export TENANT [--xlsx]             Print a tenant's keyword map
  learn TENANT [--recall R] [--semantic] [--publish]
                                              Fit a keyword map to the tenant's evidence
  learn-scope TENANT [FILE] [--publish]       Fit the scope filter to examples and marks
  roles TENANT [--json]                       Print each role's model, and whether it can be forced
  erase TENANT (--conversation ID | --end-user ID | --all) [--yes]
                                              Erase stored data, and keep the bill
  unlink USERNAME                             Forget which OIDC account signs in as a user
  unlock USERNAME                             End a user's sign-in lockout
  backup FILE                                 Write a backup; safe while serving
  restore FILE                                Fill an empty installation from a backup

`COMMAND --help` says more. Django's own commands, such as `changepassword`, work too.
State is kept in LEVERS_DATA_DIR, by default your user's data folder.
"""
_MODULES = {"learn-scope": "learn_scope"}
_NEED_NO_TABLES = {"help", "check", "migrate", "makemigrations", "backup", "restore"}


def main() -> None:
    arguments = sys.argv[1:]
    if not arguments or arguments[0] in ("-h", "--help"):
        sys.stdout.write(USAGE)
        return
    if arguments[0] in ("version", "--version"):
        sys.stdout.write(f"symfonic-levers {__version__}\n")
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = "symfonic_site.settings"
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    # Start-up and large inputs make many objects, and each collection would walk them all.
    gc.set_threshold(20_000, 20, 20)
    atexit.register(gc.freeze)  # Python's last collections would be a fifth of a short command.
    os.umask(0o077)  # The data folder holds conversations.
    try:
        _run(_MODULES.get(arguments[0], arguments[0]), arguments[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os._exit(141)  # The reader has gone, as `head` does; exiting normally would flush again.


def _run(command: str, arguments: list[str]) -> None:
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line, get_commands
    from django.db import OperationalError

    from symfonic_site.database import cause_of, migrate_if_needed

    try:
        if command == "demo":
            _use_demo_data()
        django.setup()
        wants_help = "--help" in arguments or "-h" in arguments
        if command in get_commands() and command not in _NEED_NO_TABLES and not wants_help:
            migrate_if_needed()
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")
    except OperationalError as error:
        sys.exit(f"Error: the database cannot be opened: {cause_of(error)}")
    execute_from_command_line(["symfonic-levers", command, *arguments])


def _use_demo_data() -> None:
    """Sample tenants must never reach a real database or broker."""
    from symfonic_site.environment import read_environment

    environment = read_environment()
    environment.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.environ.update(
        LEVERS_DATA_DIR=str(environment.data_dir / "demo"),
        LEVERS_DEMO="true",
        LEVERS_DATABASE_URL="",
        LEVERS_BROKER_URL="",
        LEVERS_SECRET_KEY="",
        LEVERS_ALERT_URLS="",
    )
