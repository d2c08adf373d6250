"""Getting a folder of the driver's model cache to other nodes, which need no disk or network of the driver's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sizzle.cache import cached_folder


@dataclass(frozen=True)
class Shipment:
    name: str
    files: dict[str, Any]  # Each file's reference in Ray's object store. Empty where all workers share the cache.

    @classmethod
    def of(cls, folder: Path, *, to_other_nodes: bool) -> "Shipment":
        if not to_other_nodes:
            return cls(folder.name, {})
        import ray

        files = (path for path in folder.rglob("*") if path.is_file())
        return cls(folder.name, {str(path.relative_to(folder)): ray.put(path.read_bytes()) for path in files})

    def unpack(self) -> Path:
        """The folder in this node's cache."""

        def write(folder: Path) -> None:
            import ray

            for name, reference in self.files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(ray.get(reference))

        return cached_folder(self.name, write)
