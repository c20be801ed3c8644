"""`KNNClassifier` and `KNNRegressor`: the site's own code behind scikit-learn's interface. No Django."""
