"""The toolchains. To add one: a module, a Dockerfile in images/, and a line here."""

from collections.abc import Mapping

from runner.environment.toolchain import Toolchain
from runner.environment.toolchains import go, make, rust
from runner.environment.toolchains.javascript import toolchain as javascript
from runner.environment.toolchains.php import toolchain as php
from runner.environment.toolchains.python import toolchain as python

# The first in use names the base image. Python comes late, because uv can bring its own interpreter.
TOOLCHAINS: Mapping[str, Toolchain] = {
    "javascript": javascript,
    "php": php,
    "rust": rust,
    "go": go,
    "python": python,
    "make": make,
}
FALLBACK = "make"
"""Its checks count only for the kinds that no other toolchain covers."""
