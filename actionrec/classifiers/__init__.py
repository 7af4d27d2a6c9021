"""Classifiers: each learns from described samples, and gives a score to every class."""

from collections.abc import Sequence

from actionrec.classifiers.base import Classifier
from actionrec.classifiers.linear import LinearSvm
from actionrec.classifiers.nearest import NearestTemplates
from actionrec.classifiers.svm import KernelSvm
from actionrec.errors import UsageError, some_of
from actionrec.features.base import Channel
from actionrec.settings.schema import Settings

CLASSIFIERS: dict[str, type[Classifier]] = {
    each.name: each for each in (LinearSvm, KernelSvm, NearestTemplates)
}


def classifier_for(channels: Sequence[Channel], settings: Settings) -> Classifier:
    """Choose the classifier that suits the form of these channels."""
    vectors = [channel.name for channel in channels if channel.form != "mixtures"]
    if not vectors:
        return NearestTemplates(settings)
    if len(vectors) < len(channels):
        raise UsageError(f"{some_of(vectors)} is fused with Fisher vectors, not with templates")
    return KernelSvm(settings) if settings.classify.kernel == "chi2" else LinearSvm(settings)
