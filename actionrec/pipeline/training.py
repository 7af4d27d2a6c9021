"""A recognizer from all the labelled clips, calibrated on their held-out predictions."""

import json
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from actionrec.classifiers.base import DOUBT
from actionrec.classifiers.calibration import calibrate
from actionrec.classifiers.linear import LinearModel
from actionrec.errors import ActionrecError, some_of
from actionrec.evaluation.clips import accuracy_interval, evaluate
from actionrec.pipeline.bystanders import LIKELY_ACTOR_SCORES
from actionrec.pipeline.experiment import Experiment
from actionrec.pipeline.recognizer import Recognizer, Training
from actionrec.pipeline.rows import AnyFeature
from actionrec.pipeline.samples import Facts
from actionrec.settings.schema import Data, Settings
from actionrec.store.predictions import Predictions

_HIGHEST_RATE = 1000  # frames a second
_QUIET_QUANTILE = 0.1  # of the clips' activities, which stands for the quieter clips


def fit_recognizer(
    experiment: Experiment, features: Sequence[AnyFeature], held_out: Predictions
) -> Recognizer:
    """Learn from an experiment of one fold, which trains on every clip."""
    bags = experiment.bags(experiment.encodings[0])
    actors = bags.actors(np.ones(len(bags.clips), bool))
    examples, clips = bags.only(actors), bags.clips[actors]
    if lacking := np.setdiff1d(np.arange(examples.classes), examples.labels).tolist():
        names = some_of(f"'{label}'" for label in experiment.classes[lacking])
        raise ActionrecError(
            f"no clip of {names} is readable and has motion, so it cannot be learnt"
        )
    true_class_scores = held_out.scores[np.arange(len(held_out.clip)), held_out.truth]
    if not np.isfinite(true_class_scores).any():
        raise ActionrecError(
            "there are too few clips to validate on; give three or more of each class"
        )
    facts = [experiment.facts[n][0] for n in clips.tolist()]
    activity = [each.rows / each.frames for each in facts if each.rows]
    training = Training(
        clips=len(clips),
        accuracy=held_out.accuracy,
        seconds=float(np.median([each.seconds for each in facts])),
        activity=float(np.quantile(activity or [0], _QUIET_QUANTILE)),
        interval=accuracy_interval(held_out),
        metrics=json.dumps(evaluate(held_out)),
        folds=len(held_out.fold_names),
        grouping=held_out.counts["grouping"],
    )
    model = experiment.classifier.fit(examples)
    if isinstance(model, LinearModel) and (name_scores := experiment.names(examples)):
        model = name_scores.added_to_model(model)
    return Recognizer(
        experiment.classes.tolist(),
        settings_for_new_video(experiment.settings, facts),
        training,
        features,
        model,
        calibrate(
            held_out.details.get(LIKELY_ACTOR_SCORES, held_out.scores),
            held_out.truth,
            held_out.details.get(DOUBT, 0.0),
        ),
    )


def settings_for_new_video(settings: Settings, facts: Sequence[Facts]) -> Settings:
    """Bring new video to these clips' sizes and rate, and keep none of their files."""
    fastest = max(each.rate for each in facts) or settings.video.picture_rate
    video = msgspec.structs.replace(
        settings.video,
        min_size=min(each.side for each in facts),
        max_size=max(each.side for each in facts),
        rate=float(min(fastest, settings.video.rate or _HIGHEST_RATE)),
        first_frame=0,
        last_frame=-1,
    )
    # Only the name of any boxes is kept, to say that new video needs its own.
    dense = msgspec.structs.replace(settings.dense, boxes=Path(settings.dense.boxes).name)
    people = msgspec.structs.replace(settings.people, boxes=Path(settings.people.boxes).name)
    return msgspec.structs.replace(settings, video=video, dense=dense, people=people, data=Data())
