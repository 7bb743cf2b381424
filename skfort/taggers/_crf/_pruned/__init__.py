"""The CRF for large tag sets, which scores tags by their parts and prunes them."""
