"""Assignment of new subjects to existing clusters, and novelty detection."""
