"""What most people deploy: scikit-learn behind Flask, with no login and no storage."""

import numpy as np
from flask import Flask, request
from sklearn.neighbors import KNeighborsClassifier


def create(path: str) -> Flask:
    stored = np.load(path)
    model = KNeighborsClassifier(5).fit(stored["values"], stored["labels"])
    app = Flask(__name__)

    @app.post("/")
    def classify() -> dict[str, str]:
        return {"label": str(model.predict([request.get_json()["values"]])[0])}

    return app
