"""What to train next. It knows nothing of Ray, files or clocks."""
