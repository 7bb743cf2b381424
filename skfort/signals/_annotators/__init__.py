"""Several annotations of one text: merging, comparing and aggregating them."""
