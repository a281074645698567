"""Saved analyses (`.curvekin` files): serialization, and verification by rerunning."""
