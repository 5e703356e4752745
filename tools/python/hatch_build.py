"""Makes pip build the library and the command before it packs the wheel."""

from __future__ import annotations

import subprocess
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NativeBuildHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        status = subprocess.call(["bash", "tools/python/stage.sh"], cwd=self.root)
        if status != 0:
            raise SystemExit(status)  # The script has said why.
        # No extension module is inside, so one wheel serves every Python.
        build_data.update(pure_python=False, tag="py3-none-linux_x86_64")
