"""Cross-validation that tests on a domain, or a task in a language, that is new."""

from skfort.model_selection._fit_params import address_fit_params
from skfort.model_selection._pairs import LeavePairsOut
from skfort.model_selection._split import DomainPairs, LeaveOneDomainOut, domains_of

__all__ = [
    "DomainPairs",
    "LeaveOneDomainOut",
    "LeavePairsOut",
    "address_fit_params",
    "domains_of",
]
