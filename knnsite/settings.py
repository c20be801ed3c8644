"""Settings. Everything an operator may change is an environment variable."""

import os
from dataclasses import fields
from pathlib import Path

import environ
import platformdirs

from classifier.limits import Limits
from knnsite.address import site_address
from knnsite.data_folder import private_folder, secret_key

_LIMITS = {f"KNNSITE_MAX_{limit.name.upper()}": limit for limit in fields(Limits)}
VARIABLES = {
    "DATABASE_URL": (str, ""),
    "KNNSITE_ALLOWED_HOSTS": (list, []),
    "KNNSITE_DATA_DIR": (str, ""),
    "KNNSITE_LOG_REQUESTS": (bool, False),
    "KNNSITE_PROXIES": (int, None),
    "KNNSITE_SECRET_KEY": (str, ""),
    "KNNSITE_TIME_ZONE": (str, "UTC"),
    "KNNSITE_UPLOAD_DIR": (str, ""),
    "KNNSITE_URL": (str, ""),
    "KNNSITE_VISITOR_SECONDS": (int, 30),
} | {name: (int, limit.default) for name, limit in _LIMITS.items()}
env = environ.Env(**VARIABLES)

PACKAGE_DIR = Path(__file__).resolve().parent
# The wheel carries templates/ and static/ inside this package; a checkout has them beside it.
INSTALLED = (PACKAGE_DIR / "templates").is_dir()
ASSETS_DIR = PACKAGE_DIR if INSTALLED else PACKAGE_DIR.parent

_default_data_dir = platformdirs.user_data_path("knnsite") if INSTALLED else ASSETS_DIR / "data"
DATA_DIR = private_folder(Path(env("KNNSITE_DATA_DIR") or _default_data_dir).resolve())
CACHE_DIR = DATA_DIR / "cache"
UPLOAD_DIR = private_folder(Path(env("KNNSITE_UPLOAD_DIR") or DATA_DIR / "uploads").resolve())
# Beside the kept uploads, so that keeping one is a rename and the system's temporary folder never fills.
FILE_UPLOAD_TEMP_DIR = private_folder(UPLOAD_DIR / "incoming")
os.environ.setdefault("NUMBA_CACHE_DIR", str(CACHE_DIR / "numba"))

LIMITS = Limits(**{limit.name: env(name) for name, limit in _LIMITS.items()})
VISITOR_SECONDS = env("KNNSITE_VISITOR_SECONDS")

DEBUG = False
# Machines that share a database must share the key, and the upload folder is the one place they all reach.
_key_folder = UPLOAD_DIR if env("DATABASE_URL") and env("KNNSITE_UPLOAD_DIR") else DATA_DIR
SECRET_KEY = env("KNNSITE_SECRET_KEY") or secret_key(_key_folder)

_address = site_address(env("KNNSITE_URL"))
SITE_URL = _address.geturl()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env("KNNSITE_ALLOWED_HOSTS")]
if SITE_URL:
    ALLOWED_HOSTS.append(_address.hostname)
    CSRF_TRUSTED_ORIGINS = [SITE_URL]
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _address.scheme == "https"
if SECURE_SSL_REDIRECT:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = _address.netloc
    SECURE_REDIRECT_EXEMPT = ["^health/$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # These two ask that HTTPS be forced on other sites of the domain, which is its owner's decision.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
PROXIES = int(SECURE_SSL_REDIRECT) if env("KNNSITE_PROXIES") is None else env("KNNSITE_PROXIES")

if env("DATABASE_URL"):
    DATABASES = {"default": env.db("DATABASE_URL") | {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}}
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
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
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA journal_size_limit=67108864",
            },
        }
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# With this on, a job runs in the request that starts it. Only the tests do that.
RUN_JOBS_INLINE = False

INSTALLED_APPS = [
    "classifier",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "classifier.middleware.RefusalMiddleware",
]

ROOT_URLCONF = "knnsite.urls"
WSGI_APPLICATION = "knnsite.wsgi.application"
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"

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
STATICFILES_DIRS = [ASSETS_DIR / "static"]
# Serving straight from the packages leaves no collectstatic step to forget.
WHITENOISE_USE_FINDERS = True

# The widest dataset's forms have several fields for each feature.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 8 * LIMITS.features + 1000
DATA_UPLOAD_MAX_MEMORY_SIZE = LIMITS.json_bytes

USE_I18N = False
TIME_ZONE = env("KNNSITE_TIME_ZONE")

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
    "DEFAULT_SCHEMA_CLASS": "classifier.api.openapi.SchemaWithErrors",
    "EXCEPTION_HANDLER": "classifier.api.errors.handle_exception",
}

SPECTACULAR_SETTINGS = {
    "TITLE": "knnsite",
    "DESCRIPTION": "Keep labelled samples, and classify items by their k nearest neighbours.",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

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
        "classifier.requests": {"level": "INFO" if env("KNNSITE_LOG_REQUESTS") else "WARNING"},
        "classifier.management.job_worker": {"filters": ["not_again"]},
        "huey.consumer.Scheduler": {"filters": ["not_again"]},
        "huey.consumer.Worker": {"filters": ["not_again"]},
    },
}
