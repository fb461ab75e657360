"""The pictures of one analysed shift. They are drawn for an experiment's first seed only."""

from addalib.analysis import Analysis
from addalib.reporting.diagnosis.labelled import Labelled
from addalib.reporting.diagnosis.unlabelled import Unlabelled


def diagnose(analysis: Analysis) -> Labelled | Unlabelled:
    return Labelled(analysis) if analysis.baseline.split.labelled else Unlabelled(analysis)
