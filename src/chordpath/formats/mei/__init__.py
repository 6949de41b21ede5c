"""MEI in common notation."""
