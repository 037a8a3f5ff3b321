"""The exceptions. A file that cannot be opened or written raises the usual `OSError`."""


class SparsenseError(Exception):
    """The base of all the others."""


class InputError(SparsenseError, ValueError):
    """The data or a setting is wrong; the message names the cause."""


class BudgetError(InputError):
    """A budget of false alarms, or of measurement energy, cannot be met."""


class ModelFileError(InputError):
    """A model file is damaged, of another kind, or from a later release."""


class NotFittedError(SparsenseError, ValueError, AttributeError):
    """`fit` has not been called."""


class SolverError(SparsenseError, ArithmeticError):
    """A numerical method failed."""
