"""Public tables that come in R's packages."""

import io
import shutil
import subprocess

import numpy as np
import pandas as pd


def shuffled_from_r(name: str, package: str, features: str, label: str) -> pd.DataFrame:
    """`features` and `label` are expressions in which `d` is the table. The label comes last."""
    script = (
        f"data({name}, package='{package}'); d <- as.data.frame({name}); "
        f"write.csv(data.frame({features}, label={label}), row.names=FALSE)"
    )
    done = shutil.which("Rscript") and subprocess.run(["Rscript", "-e", script], capture_output=True)
    if not done or done.returncode:
        raise SystemExit(
            f"{name} is missing. On Debian: sudo apt-get install r-cran-{package.lower()}. "
            f"For a later release, in R: install.packages('{package}')"
        )
    frame = pd.read_csv(io.BytesIO(done.stdout))
    return frame.iloc[np.random.default_rng(0).permutation(len(frame))]
