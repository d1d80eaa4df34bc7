"""Tags the wheel for this platform and for any Python 3: the library links to no Python."""

import platform
import sys
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PlatformTag(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        tag = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        if sys.platform == "darwin":
            # Python may be a universal binary, but the library is for one processor.
            tag = f"macosx_11_0_{platform.machine()}"
        build_data.update(pure_python=False, tag=f"py3-none-{tag}")
