"""Records, measures, statistics and the paper's figures: what the notebooks analyse with."""

from addalib.study import paper
from addalib.study.exhibits import Picture, Table, Text
from addalib.study.findings import findings, moved_classes
from addalib.study.readings import outcome, reading
from addalib.study.records import Panel, Record, as_curves
from addalib.study.statistics import mcnemar, mean_and_interval, prediction_interval, share_interval
