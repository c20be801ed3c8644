"""Settings. Everything an operator may change is an environment variable."""

import os
from dataclasses import fields
from pathlib import Path

import environ
import platformdirs

from classifier.limits import Limits
from knnsite.data_folder import private_folder, secret_key

env = environ.Env()

PACKAGE_DIR = Path(__file__).resolve().parent
# The wheel carries templates/ and static/ inside this package; a checkout has them beside it.
INSTALLED = (PACKAGE_DIR / "templates").is_dir()
ASSETS_DIR = PACKAGE_DIR if INSTALLED else PACKAGE_DIR.parent

_default_data_dir = platformdirs.user_data_path("knnsite") if INSTALLED else ASSETS_DIR / "data"
DATA_DIR = private_folder(Path(env.str("KNNSITE_DATA_DIR", "") or _default_data_dir).resolve())
CACHE_DIR = DATA_DIR / "cache"
UPLOAD_DIR = private_folder(Path(env.str("KNNSITE_UPLOAD_DIR", "") or DATA_DIR / "uploads").resolve())
os.environ.setdefault("NUMBA_CACHE_DIR", str(CACHE_DIR / "numba"))

LIMITS = Limits(
    **{limit.name: env.int(f"KNNSITE_MAX_{limit.name.upper()}", limit.default) for limit in fields(Limits)}
)

DEBUG = False
SECRET_KEY = env.str("KNNSITE_SECRET_KEY", "") or secret_key(DATA_DIR)
ALLOWED_HOSTS = env.list("KNNSITE_ALLOWED_HOSTS", default=["localhost", "127.0.0.1", "[::1]"])

if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db("DATABASE_URL") | {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}}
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
TIME_ZONE = env.str("KNNSITE_TIME_ZONE", "UTC")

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
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
}
