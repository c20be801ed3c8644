"""Settings. Everything an operator may change is an environment variable."""

import os
from dataclasses import fields
from datetime import timedelta
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from classifier.limits import Limits
from knnsite import environment
from knnsite.data_folder import is_borrowed, private_folder, secret_key

_LIMITS = {f"KNNSITE_MAX_{limit.name.upper()}": limit for limit in fields(Limits)}
VARIABLES: dict[str, environment.Variable] = {
    "DATABASE_URL": (environment.postgresql, None),
    "KNNSITE_ALLOWED_HOSTS": (environment.names, []),
    "KNNSITE_DATA_DIR": (environment.folder, None),
    "KNNSITE_LOG_REQUESTS": (environment.flag, False),
    "KNNSITE_PROXIES": (environment.whole_number, None),
    "KNNSITE_SECRET_KEY": (str, None),
    "KNNSITE_TIME_ZONE": (environment.time_zone, "UTC"),
    "KNNSITE_UPLOAD_DIR": (environment.folder, None),
    "KNNSITE_URL": (environment.site_address, urlsplit("")),
    "KNNSITE_VISITOR_SECONDS": (environment.whole_number, 30),
    **{name: (environment.positive_number, limit.default) for name, limit in _LIMITS.items()},
}
env = environment.read_variables(VARIABLES)

PACKAGE_DIR = Path(__file__).resolve().parent
# The wheel carries templates/ and static/ inside this package; a checkout has them beside it.
INSTALLED = (PACKAGE_DIR / "templates").is_dir()
ASSETS_DIR = PACKAGE_DIR if INSTALLED else PACKAGE_DIR.parent

_default_data_dir = platformdirs.user_data_path("knnsite") if INSTALLED else ASSETS_DIR / "data"
DATA_DIR = env["KNNSITE_DATA_DIR"] or private_folder(_default_data_dir.resolve())
CACHE_DIR = DATA_DIR / "cache"
UPLOAD_DIR = env["KNNSITE_UPLOAD_DIR"] or private_folder(DATA_DIR / "uploads")
# Beside the kept uploads, so that keeping one is a rename and the system's temporary folder never fills.
FILE_UPLOAD_TEMP_DIR = private_folder(UPLOAD_DIR / "incoming")
# Root must not run compiled code from a folder that another user can write to.
if not is_borrowed(DATA_DIR):
    os.environ.setdefault("NUMBA_CACHE_DIR", str(CACHE_DIR / "numba"))

LIMITS = Limits(**{limit.name: env[name] for name, limit in _LIMITS.items()})
VISITOR_SECONDS = env["KNNSITE_VISITOR_SECONDS"]

DEBUG = False
# Machines that share a database must share the key, and the upload folder is the one place they all reach.
_key_folder = UPLOAD_DIR if env["DATABASE_URL"] and env["KNNSITE_UPLOAD_DIR"] else DATA_DIR
SECRET_KEY = env["KNNSITE_SECRET_KEY"] or secret_key(_key_folder)

_address = env["KNNSITE_URL"]
SITE_URL = _address.geturl()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env["KNNSITE_ALLOWED_HOSTS"]]
if SITE_URL:
    ALLOWED_HOSTS.append(f"[{_address.hostname}]" if ":" in _address.hostname else _address.hostname)
    CSRF_TRUSTED_ORIGINS = [SITE_URL]
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _address.scheme == "https"
if SECURE_SSL_REDIRECT:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = _address.netloc
    SECURE_REDIRECT_EXEMPT = ["^health/$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # These two ask that HTTPS be forced on other sites of the domain, which is its owner's decision.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
PROXIES = int(SECURE_SSL_REDIRECT) if env["KNNSITE_PROXIES"] is None else env["KNNSITE_PROXIES"]

if env["DATABASE_URL"]:
    # A busy thread gives up its connection each minute, so that a pooler's other clients get a turn.
    DATABASES = {"default": env["DATABASE_URL"] | {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}}
    _options = {"connect_timeout": 5, "application_name": "knnsite"}
    DATABASES["default"]["OPTIONS"] = _options | DATABASES["default"].get("OPTIONS", {})
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": DATA_DIR / "knnsite.sqlite3",
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                # A deferred transaction that later writes fails at once when another writer got in first.
                "transaction_mode": "IMMEDIATE",
                "timeout": 15,
                # Builds of SQLite differ in whether they overwrite what is deleted.
                "init_command": (
                    "PRAGMA journal_mode=WAL; PRAGMA journal_size_limit=67108864; PRAGMA secure_delete=ON"
                ),
            },
        }
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# With this on, a job runs in the request that starts it. Only the tests do that.
RUN_JOBS_INLINE = False

INSTALLED_APPS = [
    "classifier",
    # Loads the admin with the URLs, not at start-up, which spares commands the engine's import.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]

MIDDLEWARE = [
    "classifier.web.traffic.RequestLog",
    "django.middleware.security.SecurityMiddleware",
    "classifier.web.static_files.StaticFiles",
    "classifier.web.policy.content_security_policy",
    "classifier.web.memory.release_after_large_requests",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "classifier.web.pages_only.PageMessages",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "classifier.web.refusals.RefusalMiddleware",
    "classifier.web.traffic.VisitorThrottle",
    "classifier.web.repeats.ActOnce",
    "axes.middleware.AxesMiddleware",
    "classifier.web.kept_forms.SignInAgain",
]

ROOT_URLCONF = "knnsite.urls"
WSGI_APPLICATION = "knnsite.wsgi.application"
CSRF_FAILURE_VIEW = "classifier.views.errors.stale_form"
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
# By name and address together: one pupil's typing must not lock out the class, nor a stranger the owner.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=5)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_CLIENT_IP_CALLABLE = "classifier.web.traffic.client_address"
AXES_LOCKOUT_CALLABLE = "classifier.web.traffic.locked_out"
# People type their password into the name field.
AXES_SENSITIVE_PARAMETERS = ["username"]
AXES_USERNAME_CALLABLE = "classifier.web.sign_in.attempt_key"
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [
    ASSETS_DIR / "static",
    ("plotly", str(distribution("plotly").locate_file("plotly/package_data"))),
]
# Serving straight from the packages leaves no collectstatic step to forget.
WHITENOISE_USE_FINDERS = True
STORAGES = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "classifier.web.static_files.VersionedStorage"},
}

# The widest dataset's forms have up to two fields for each feature.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 2 * LIMITS.features + 5000
DATA_UPLOAD_MAX_MEMORY_SIZE = LIMITS.json_bytes

USE_I18N = False
TIME_ZONE = env["KNNSITE_TIME_ZONE"]

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "classifier.api.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    # The services decide who may do what, so that every door agrees.
    "DEFAULT_PERMISSION_CLASSES": [],
    "DEFAULT_PARSER_CLASSES": ["classifier.api.codec.LimitedJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["classifier.api.codec.FastJSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "classifier.api.codec.AlwaysJSON",
    "DEFAULT_SCHEMA_CLASS": "classifier.api.openapi.OptionalTokenSchema",
    "EXCEPTION_HANDLER": "classifier.api.errors.handle_exception",
}

SPECTACULAR_SETTINGS = {
    "TITLE": "knnsite",
    "DESCRIPTION": "Keep labelled samples, and classify items by their k nearest neighbours.",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "OAS_VERSION": "3.1.0",
    "POSTPROCESSING_HOOKS": ["classifier.api.openapi.add_components"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

LOG_REQUESTS = env["KNNSITE_LOG_REQUESTS"]
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "()": "knnsite.logs.WithoutSecrets",
            "fmt": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    "filters": {"not_again": {"()": "knnsite.logs.NotAgain"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "classifier": {"level": "INFO"},
        "classifier.management.job_worker": {"filters": ["not_again"]},
        "huey.consumer.Scheduler": {"filters": ["not_again"]},
        "huey.consumer.Worker": {"filters": ["not_again"]},
    },
}
