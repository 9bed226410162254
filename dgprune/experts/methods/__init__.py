"""The ways to combine experts, one file a family, and the registry of those that have a name."""

import pkgutil

from dgprune.errors import ModelError, quoted, suggestion
from dgprune.experts.method import Method

# A class is imported when it is first used, since `dgprune --help` and most runs need none of them.
METHODS = {
    "sbayes": "dgprune.experts.methods.bayes:Bayes",
    "sabs": "dgprune.experts.methods.absolute:SAbs",
    "seg": "dgprune.experts.methods.self_tuning:SelfTuningSeg",
    "switching": "dgprune.experts.methods.fixed_share:Switching",
    "bayes": "dgprune.experts.methods.bayes:Bayes",
    "mixture": "dgprune.experts.methods.fixed_share:FixedMixture",
    "fixed-share": "dgprune.experts.methods.fixed_share:FixedShare",
    "universal-share": "dgprune.experts.methods.learned_rate:UniversalShare",
    "share-grid": "dgprune.experts.methods.learned_rate:ShareGrid",
    "switch-distribution": "dgprune.experts.methods.switch_distribution:SwitchDistribution",
    "universal-mixture": "dgprune.experts.methods.universal_mixture:UniversalMixture",
    "soft-bayes": "dgprune.experts.methods.bayes:SoftBayes",
    "weighted-majority": "dgprune.experts.methods.absolute:WeightedMajority",
    "aggregating": "dgprune.experts.methods.square:Aggregating",
}

AUTO = "auto"  # by that name alone, a model is the auto for sequences and tables
_AUTO_CLASS = "dgprune.experts.methods.auto:AutoMethod"


def method_class(kind: str) -> type[Method]:
    """The class that is registered under this name."""
    classes = METHODS | {AUTO: _AUTO_CLASS}
    if kind not in classes:
        raise ModelError(f"unknown method {quoted(kind)}; {suggestion(kind, classes)}")
    found: type[Method] = pkgutil.resolve_name(classes[kind])
    return found
