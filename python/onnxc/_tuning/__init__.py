"""Finds, by measuring, which of the rewrites that are not always faster pay for one model on one machine."""
