"""Carry out a plan that lowers each model whole."""
