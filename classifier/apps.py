from importlib import import_module

from django.apps import AppConfig


class ClassifierConfig(AppConfig):
    name = "classifier"

    def ready(self) -> None:
        import_module("classifier.checks")
