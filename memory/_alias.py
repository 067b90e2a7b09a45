"""Makes `memory` another name for `learner_memory`. In the wheel, this file is all that `memory` holds."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

import learner_memory


class _SameModule(MetaPathFinder, Loader):
    """Python would load `memory.service` as a second copy, with classes of its own."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        is_ours = name.startswith("memory.") and sys.modules.get("memory") is learner_memory
        return ModuleSpec(name, self) if is_ours and find_spec(f"learner_{name}") else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(f"learner_{module.__name__}")


sys.meta_path.insert(0, _SameModule())
sys.modules["memory"] = learner_memory
