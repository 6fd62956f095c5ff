"""PCA's relatives: arrays in, frozen results out."""
