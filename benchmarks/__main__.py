"""Run the named benchmarks, or all of them, each in a process of its own."""

import argparse
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

_CPU_INFO = Path("/proc/cpuinfo")
_BLAS_KERNELS = (("avx512f", "SkylakeX"), ("avx2", "Haswell"))


def available() -> list[str]:
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return [path.stem for path in modules if re.search(r"^def main\(", path.read_text("utf-8"), re.MULTILINE)]


def cpu_fact(name: str) -> str:
    match = _CPU_INFO.exists() and re.search(rf"^{name}\s*: (.*)", _CPU_INFO.read_text(), re.MULTILINE)
    return match[1] if match else ""


def fair_environment() -> dict[str, str]:
    """The peers' OpenBLAS can mistake a new processor for an old one, or be pinned to a slow kernel."""
    environment = {name: value for name, value in os.environ.items() if name != "OPENBLAS_L2_SIZE"}
    for flag, blas_kernel in _BLAS_KERNELS:
        if flag in cpu_fact("flags").split():
            return environment | {"OPENBLAS_CORETYPE": blas_kernel}
    return environment


def run() -> int:
    names = available()
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
    chosen = parser.parse_args().names or names
    if unknown := set(chosen) - set(names):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}; there are {', '.join(names)}")
    environment = fair_environment()
    print(
        f"{cpu_fact('model name') or platform.machine()}, {os.cpu_count()} cores, {platform.system()}, "
        f"Python {platform.python_version()}, "
        f"OpenBLAS kernel {environment.get('OPENBLAS_CORETYPE', 'default')}"
    )
    failed = []
    for name in chosen:
        print(f"\n# {name}\n", flush=True)
        command = [sys.executable, "-u", "-c", f"from benchmarks.{name} import main; main()"]
        if subprocess.run(command, env=environment, cwd=Path(__file__).parent.parent).returncode:
            failed.append(name)
    if failed:
        print(f"\nDid not finish: {', '.join(failed)}", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(run())
