"""One job that is measured."""

from dataclasses import dataclass, replace

from benchmarks.data import Data
from benchmarks.model import Model
from benchmarks.published import Published

WARM_UP_ROWS = 2_000  # enough for the widest model


@dataclass(frozen=True)
class Case:
    name: str
    model: Model
    data: Data | Published
    peers: tuple[str, ...] = ()  # likeliest winner first, since the rest get less time
    task: str = "fit"
    container: str = "pandas"  # what betahat is given; each peer gets its own kind of table
    kind: str = "race"  # or command, of whole processes; or memory, growth or stream, which have no peers
    grown: "Case | None" = None  # for growth: the same job at ten times some size

    def scaled(self, scale: float) -> "Case":
        if isinstance(self.data, Published):
            return self
        rows = max(round(self.data.rows * scale), min(self.data.rows, WARM_UP_ROWS))
        return replace(self, data=replace(self.data, rows=rows), grown=self.grown and self.grown.scaled(scale))

    def as_command(self) -> "Case":
        return replace(self, name=f"command-{self.name}", kind="command")
