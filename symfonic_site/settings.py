from datetime import timedelta
from pathlib import Path

import django_stubs_ext

from dashboard.branding import UNFOLD as UNFOLD
from symfonic_site import data_folder, logs, services
from symfonic_site.environment import read_environment
from symfonic_site.oidc.issuer import configured_issuer
from symfonic_site.schedule import SCHEDULE

django_stubs_ext.monkeypatch()  # Lets Django's classes take the type parameters that mypy needs.

_env = read_environment()
_here = Path(__file__).parent

SECRET_KEY = data_folder.prepare(_env)
LEVERS_DATA_DIR = _env.data_dir
LEVERS_DEMO = _env.demo
LEVERS_REDIS_URL = _env.broker_url
LEVERS_LEDGER_DAYS = _env.ledger_days
LEVERS_METRICS_TOKEN = _env.metrics_token
LEVERS_ALERT_URLS = _env.alert_urls.split()
LEVERS_OIDC = configured_issuer(_env)
LEVERS_PROXIES = int(_env.https) if _env.proxies is None else _env.proxies
DEBUG = _env.debug
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *_env.allowed_hosts.replace(",", " ").split()]

INSTALLED_APPS = [
    "symfonic_site",
    "dashboard",
    "runtime",
    "telemetry",
    "levers",
    "unfold.apps.BasicAppConfig",
    "ninja",  # Without it, the API's docs page loads its scripts from a CDN.
    "dashboard.branding.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "axes",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "csp.middleware.CSPMiddleware",
    "axes.middleware.AxesMiddleware",
    "dashboard.outages.OutageMiddleware",
]
ROOT_URLCONF = "symfonic_site.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # The first is where a wheel puts them, the second where a checkout has them.
        "DIRS": [_here / "templates", _here.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "symfonic_site.oidc.issuer.issuer_name",
                "dashboard.branding.demo_flag",
            ]
        },
    }
]
TIME_ZONE = "UTC"
USE_I18N = False
FORMAT_MODULE_PATH = "symfonic_site.formats"

DATABASES = {"default": services.database(_env.database_url, LEVERS_DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STATIC_URL = "/static/"
STATICFILES_DIRS = [LEVERS_DATA_DIR / "static"]
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_IMMUTABLE_FILE_TEST = r"/plotly-[\d.]+\.min\.js$"

LOGIN_URL = LOGOUT_REDIRECT_URL = "admin:login"
LOGIN_REDIRECT_URL = "overview"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
# Both together: by either alone, a stranger could lock out a user, or everyone behind a proxy.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_CALLABLE = "symfonic_site.lockout.name_of"
AXES_CLIENT_IP_CALLABLE = "symfonic_site.lockout.address_of"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_TEMPLATE = "locked_out.html"
AXES_ENABLE_RETRY_AFTER_HEADER = True
AXES_DISABLE_ACCESS_LOG = True  # It would keep everyone's addresses for good.
AXES_ENABLE_ADMIN = False

# Cookies ignore the port, so the usual names would clash with any other Django site on localhost.
SESSION_COOKIE_NAME = "levers_demo_session" if LEVERS_DEMO else "levers_session"
CSRF_COOKIE_NAME = "levers_csrf"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _env.https
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if _env.https else None
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _env.https else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = _env.https
# It asks for HSTS preload, which binds a whole domain for good. Only its owner can decide that.
SILENCED_SYSTEM_CHECKS = ["security.W021"]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "script-src": ["'self'", "'unsafe-eval'"],  # Unfold's Alpine.js evaluates its attributes.
        "style-src": ["'self'", "'unsafe-inline'"],
        "img-src": ["'self'", "data:", "blob:"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "object-src": ["'none'"],
    }
}
# The keyword editor posts up to three fields for each tool.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 30_000
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 1024 * 1024

NINJA_PAGINATION_CLASS = "dashboard.api.inputs.Paging"

CELERY_BROKER_URL = _env.broker_url or "filesystem://localhost"
CELERY_BROKER_TRANSPORT, CELERY_BROKER_TRANSPORT_OPTIONS = services.broker(
    _env.broker_url, LEVERS_DATA_DIR
)
CELERY_BEAT_SCHEDULE = SCHEDULE

LOGGING = logs.logging_for(_env.log_format)
