"""What `train` shows: its summary and its page."""
