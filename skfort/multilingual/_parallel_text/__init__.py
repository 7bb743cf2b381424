from skfort.multilingual._parallel_text._tagger import ParallelTextTagger

__all__ = ["ParallelTextTagger"]
