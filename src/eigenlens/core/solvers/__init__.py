"""The routes from a source to its leading eigenpairs, a file each, and the choice among them."""
