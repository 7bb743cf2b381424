"""`DistributionalFeatures`: context vectors, clusters and word families."""
