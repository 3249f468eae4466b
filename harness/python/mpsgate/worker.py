"""A worker with the Python suites as well. The supervisor starts `python -m mpsgate.worker`."""

import importlib
import os
import pkgutil
from pathlib import Path

from mpsgate import _engine, suites
from mpsgate.extension import subject, trials

if __name__ == "__main__":
    # Each package registers its suite as it loads.
    for module in pkgutil.iter_modules(suites.__path__):
        importlib.import_module(f"{suites.__name__}.{module.name}")
    if description := os.environ.get(subject.VARIABLE):
        trials.register(subject.Subject.read(Path(description)))
    _engine.worker_main()
