"""Replications of the two experiments in section 5 of Ulan et al. (2021), compared with their results."""
