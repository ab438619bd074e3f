"""Constrained training with RLlib. Ray and torch load only when one of these names is used."""
