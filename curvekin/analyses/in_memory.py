"""In-memory cache and upload store, for an `ExecutionContext` that persists nothing."""

from curvekin.analyses.spec import Upload, compute_digest


class MemoryCache(dict[str, object]):
    """Unbounded dictionary that implements the `Cache` protocol."""

    def set(self, key: str, value: object) -> None:
        self[key] = value


class MemoryUploadStore(dict[str, bytes]):
    """Upload contents, keyed by SHA-256 digest."""

    def store(self, content: bytes) -> str:
        """Store `content` and return its digest."""
        self[digest := compute_digest(content)] = content
        return digest

    def add(self, name: str, content: bytes) -> Upload:
        """Store `content` and return its `Upload` record."""
        return Upload(name, self.store(content))
