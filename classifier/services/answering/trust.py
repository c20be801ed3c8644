from classifier.services.answering.models import measure_of as _measure

__all__ = ["_measure"]
