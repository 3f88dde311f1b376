"""What each signal earns `auto`, and what a false one costs."""
