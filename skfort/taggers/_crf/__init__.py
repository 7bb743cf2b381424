"""The linear-chain conditional random field and its two solvers."""
