"""Fine-tuning a pretrained encoder as a tagger."""
