"""What a user is told of one adaptation, in the terminal and in the report's first lines."""

import numpy as np

from addalib.backbones import is_backbone
from addalib.study.records import Record
from addalib.study.statistics import paired_interval, share_interval

# The mean error of the estimate on the unseen set of the trials (benchmarks/results/trials.json).
ESTIMATE_ERRORS = {"best": 0.0689, "photos": 0.2245}
MOST_ERROR = 0.1  # of an estimate that is worth printing
FAR_DRIFT = 0.5
CLEAR_CHANGE = 0.1  # in spread or entropy
_MOST_NAMED = 12


def findings(record: Record) -> list[str]:
    """A run without a verdict, and with labels, has its tables to speak for it."""
    if not record.verdict:
        return [_advice(record) if learnt(record) else _source(record)] * (not record.labelled)
    told = [_delivered(record), _accuracy(record), _shares(record), _labelling(record)]
    told.insert(2 if learnt(record) else 0, _source(record))
    return [*filter(None, told)]


def learnt(record: Record) -> bool:
    """Whether the base model is at least half way from guessing to perfect on its own source."""
    classes = int(record.in_domain.counts.any(1).sum())
    return bool(record.in_domain.balanced_accuracy > (1 + 1 / max(2, classes)) / 2)


def moved_classes(record: Record) -> list[tuple[int, int, int]]:
    """Each class whose answers have halved or doubled, with both counts. The largest come first."""
    answers = np.array(record.answers or [[]])
    counts = enumerate(zip(answers.sum(1).tolist(), answers.sum(0).tolist(), strict=False))
    moved = [(index, *pair) for index, pair in counts if 0 < max(pair) >= 2 * min(pair)]
    return sorted(moved, key=lambda row: -abs(row[1] - row[2]))


def _scored(counts: np.ndarray, images: str) -> str:
    low, high = share_interval(counts.trace(), counts.sum())
    return (
        f"{counts.trace() / counts.sum():.0%} on {counts.sum():,} {images} "
        f"(95% interval: {low:.0%} to {high:.0%})"
    )


def _source(record: Record) -> str:
    score = _scored(record.in_domain.counts, "held-out source images")
    if learnt(record):
        return f"The base model scores {score}."
    return (
        f"The model has not learnt its own source, so do not rely on its answers. It scores "
        f"{score}, where always giving one answer scores {record.in_domain.floor:.0%}. Check "
        "the source's labels, add images, or try the other recipe."
    )


def _delivered(record: Record) -> str:
    assert record.verdict
    name, evidence = record.verdict.delivered, record.verdict.evidence
    why = {
        "no harm": "the evidence without labels does not favour the base model",
        "harm": "the evidence without labels is that adapting did harm",
        "doubt": f"adapting changed {1 - evidence[name].agreement:.0%} of the answers, with too "
        "little evidence that it was right",
    }[record.verdict.found]
    return (
        f"The {name} model is delivered, as {why}. A second opinion from similar target images "
        f"backs {evidence['adapted'].support:.0%} of the adapted model's answers, and "
        f"{evidence['base'].support:.0%} of the base model's."
    )


def _accuracy(record: Record) -> str:
    assert record.verdict
    name = record.verdict.delivered
    if not record.labelled:
        estimate = record.verdict.evidence[name].estimate
        error = ESTIMATE_ERRORS["photos" if is_backbone(record.settings.get("encoder")) else "best"]
        return (learnt(record) and error < MOST_ERROR) * (
            f"Its accuracy on the target is estimated at {estimate:.0%}. In our trials such an "
            f"estimate was off by {100 * error:.0f} points on average, and some by far "
            "more."
        )
    panels = {"base": record.panel("baseline"), "adapted": record.panel("adapted_target")}
    other = "adapted" if name == "base" else "base"
    gain, margin = paired_interval(record.fixed, record.broken, record.target_size)
    better = (gain if other == "adapted" else -gain) > margin
    return (
        f"The delivered model scores {_scored(panels[name].counts, 'labelled target images')}, and "
        f"the {other} model {panels[other].accuracy:.0%}."
    ) + f" Your labels favour that one: it is {other}-model.safetensors." * better


def _shares(record: Record) -> str:
    moved = moved_classes(record)
    names = [f"“{record.classes[c]}” from {a:,} to {b:,}" for c, a, b in moved[:_MOST_NAMED]]
    names += [f"and {len(moved) - len(names)} more in the report"] * (len(moved) > len(names))
    return bool(moved) * (
        f"Adapting has halved or doubled the answers of these classes: {', '.join(names)}. "
        "Look at their pictures in the report."
    )


def _labelling(record: Record) -> str:
    if not record.to_label:
        return ""
    how = "give those of the array their labels, and the others -1, and run again"
    if record.sheet:
        how = f"they are the first rows of {record.sheet}, which you then give as the target"
    return (
        f"For a true accuracy, label the {len(record.to_label)} random images that the report "
        f"lists: {how}. Those labels are used for scoring alone."
    )


def _advice(record: Record) -> str:
    """Which model to use, when no label can settle it."""
    spreads, doubts = record.curve("spread"), record.curve("entropy")
    safer = "The base model is the safer choice"
    if doubts[-1] > doubts[0] + CLEAR_CHANGE:
        return f"{safer}: adapting has made the answers less certain."
    if spreads[-1] < spreads[0] - CLEAR_CHANGE:
        return f"{safer}: adapting has gathered the answers onto fewer classes."
    if spreads[-1] > spreads[0] + CLEAR_CHANGE:
        return (
            "Use the adapted model if your classes are about equally common. If they are not, the "
            "base model is the safer choice: adapting has evened out the answers."
        )
    if record.curve("drift")[-1] > FAR_DRIFT:
        return "Neither model is a safe choice: they disagree on most images. Check some by eye."
    return "Nothing in the label-free signals speaks against the adapted model."
