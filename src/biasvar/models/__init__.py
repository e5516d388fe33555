"""Thin scikit-learn estimators and bases: they validate, call numerics and hold the fit."""
