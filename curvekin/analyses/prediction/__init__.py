"""Assignment of new subjects to existing clusters, without refitting."""
