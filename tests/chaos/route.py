"""What a seed stands for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Route:
    seed: int
    way: str
    source: str
    target: str
    mode: str
    fault: str

    def __str__(self) -> str:
        return f"seed {self.seed}: {self.way} from {self.source} to {self.target}, {self.mode}, {self.fault}"
