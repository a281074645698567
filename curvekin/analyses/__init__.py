"""Analysis pipelines shared by every interface: an `AnalysisSpec` in, a typed result out."""
