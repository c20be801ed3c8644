"""Getting compiled code ready before any request or job needs it."""

import logging

from numba.core import event

from classifier.knn.quality import learner
from classifier.knn.warmup import warm_up

logger = logging.getLogger(__name__)


class _SaysSoOnce(event.Listener):
    said = False

    def on_start(self, event: event.Event) -> None:
        if not self.said:
            self.said = True
            logger.info("Compiling the search for this machine. Later starts skip this step.")

    def on_end(self, event: event.Event) -> None:
        pass


def warm_kernels() -> None:
    with event.install_listener("numba:compile", _SaysSoOnce()):
        warm_up()
        learner.warm_up()
