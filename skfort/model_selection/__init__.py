"""Cross-validation that tests on a domain which training has not seen."""

from skfort.model_selection._fit_params import address_fit_params
from skfort.model_selection._split import DomainPairs, LeaveOneDomainOut, domains_of

__all__ = ["DomainPairs", "LeaveOneDomainOut", "address_fit_params", "domains_of"]
