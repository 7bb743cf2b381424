"""`TokenFeatures`: feature templates, and the hash tables that number them."""
