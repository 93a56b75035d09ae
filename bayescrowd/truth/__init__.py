"""The gap between the crowd and the truth: its prior, gold, and the corrected draws."""
