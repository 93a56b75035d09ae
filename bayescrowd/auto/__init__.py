"""`--model auto`: a blend of models, discounted for errors that workers share."""

from bayescrowd.auto.estimate import fit_auto

__all__ = ["fit_auto"]
