"""All that decides a job's models, as a run records it.

A job's folder is named by a hash of these facts, so that a change can neither reuse an old result
nor overwrite it. As they are recorded, a finished run opens whatever has changed since.
"""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from addalib.backbones import is_backbone
from addalib.data.catalogue import Origin, shift_title
from addalib.files import digest

MODEL_FILE = "model.safetensors"
_STAGES = {"pretrain": "supervised", "adapt": "adda"}  # with their default methods


class Identity(BaseModel):
    recipe: str
    source: Origin
    target: Origin
    seed: int
    training_version: int
    revisions: dict[str, int | str] = {}  # of each stage's method, and of a user's encoder
    settings: dict[str, Any]  # what differs from the paper's protocol
    compute: dict[str, Any]

    @property
    def name(self) -> str:
        return f"{self.recipe}-{self.source.name}-{self.target.name}-{self.seed}"

    @property
    def shift(self) -> tuple[str, str]:
        return self.source.name, self.target.name

    @property
    def title(self) -> str:
        return shift_title(*self.shift)

    @property
    def methods(self) -> dict[str, str]:
        return {s: self.settings.get(s, {}).get("method", usual) for s, usual in _STAGES.items()}

    @property
    def pretrain_folder(self) -> str:
        encoder = self.settings.get("encoder", "lenet") + str(self.revisions.get("encoder", ""))
        settings = encoder, self._decisive("pretrain"), self.compute
        key = digest(self.training_version, settings, self.seed, self.source.fingerprint)
        return f"{self.source.name}-{self.seed}-{key}"

    @property
    def adapt_folder(self) -> str:
        images = self.target.pixels if self._on_all else self.target.fingerprint
        key = digest(self.pretrain_folder, self._decisive("adapt"), images)
        return f"{self.source.name}-{self.target.name}-{self.seed}-{key}"

    def analysis_folder(self, limits: Sequence[object]) -> str:
        """`limits` are those on both domains' test images, and whatever else the record holds."""
        scoring, labels = self.settings.get("scoring", "evaluation"), [self.target.fingerprint]
        return f"{self.name}-{digest(self.adapt_folder, scoring, limits, *labels * self._on_all)}"

    def changes_since(self, earlier: Identity) -> dict[str, str]:
        """For each part whose code is not the same, a sentence that says so."""
        names = self.methods | {"encoder": self.settings.get("encoder")}
        edited = dict.fromkeys(names, "been edited")
        edited |= {"encoder": "other weights"} if is_backbone(names["encoder"]) else {}
        found = {
            part: f"{names[part]} has {edited[part]}"
            if isinstance(now, str)
            else f"{names[part]} is now at revision {now}, and the saved model at {then}"
            for part, now in self.revisions.items()
            if (then := earlier.revisions.get(part)) != now
        }
        if self.training_version != earlier.training_version:
            found["pretrain"] = f"training is now at version {self.training_version}"
        return found

    @property
    def _on_all(self) -> bool:
        """Then labelling some of the target's images changes the scores, but not the model."""
        return self.settings.get("score_on") == "all"

    def _decisive(self, stage: str) -> dict[str, Any]:
        revision = self.revisions[stage]
        return self.settings.get(stage, {}) | ({} if revision == 1 else {"revision": revision})
