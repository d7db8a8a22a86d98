"""Loads the probe from beside this file. Its code gets no file name, so that no coverage report counts it."""

import os
import sys

if sys.version_info >= (3, 6) and "_runner_probe" not in sys.modules:
    package = sys.modules["_runner_probe"] = type(sys)("_runner_probe")
    boot = sys.modules["_runner_probe.boot"] = type(sys)("_runner_probe.boot")
    package.__path__, boot.__package__ = [], package.__name__
    vars(boot)["FOLDER"] = os.path.dirname(__file__)
    with open(boot.FOLDER + "/probe/boot.py", "rb") as file:
        exec(compile(file.read(), "<probe>", "exec"), vars(boot))
    boot.start()

if __name__ == "sitecustomize" and "_runner_probe" in sys.modules:
    sys.modules["_runner_probe.boot"].customize()
