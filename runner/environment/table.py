"""The toolchains. To add one: a module, a Dockerfile in images/, and a line here."""

from collections.abc import Mapping

from runner.environment.toolchain import Toolchain
from runner.environment.toolchains.python import toolchain as python

# The first in use names the base image. Python comes late, because uv can bring its own interpreter.
TOOLCHAINS: Mapping[str, Toolchain] = {
    "python": python,
}
FALLBACK = "make"
"""Its checks count only for the kinds that no other toolchain covers."""
