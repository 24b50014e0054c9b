"""Where Windows looks for the DLLs of an extension module. The file itself has no search path."""

import posixpath

from checks.wheel.binary import Binary, Kind
from checks.wheel.facts import Wheel
from checks.wheel.filenames import is_vendored
from checks.wheel.load.layout import Layout


class DllSearch:
    def __init__(self, wheel: Wheel, layout: Layout) -> None:
        self._layout, self._preloads, self._added = layout, wheel.preloads, frozenset(wheel.loading.dll_folders)
        self._has_script = bool(wheel.loading.dll_script)

    def found(self, root: Binary, namesakes: list[Binary]) -> list[Binary]:
        """Those of the files with a needed name that the loader may get to."""
        # A DLL that is loaded already answers to its name. Of two copies, code that loads DLLs takes the repaired one.
        if (
            self._has_script
            and len(namesakes) > 1
            and (repaired := [one for one in namesakes if is_vendored(one.path)])
        ):
            return repaired
        if preloaded := [binary for binary in namesakes if binary.path in self._preloads]:
            return preloaded
        # Whoever starts a program or loads a plugin sets the path for it.
        return [binary for binary in namesakes if root.kind is not Kind.EXTENSION or self._is_searched(root, binary)]

    def _is_searched(self, root: Binary, binary: Binary) -> bool:
        folder = self._layout.folder_of(binary)
        return (
            folder.lower() == self._layout.folder_of(root).lower()
            or posixpath.dirname(binary.path) in self._added
            # The environment's own folders include that of python.exe.
            or self._layout.in_site_packages(folder) is None
        )
