"""What every model, engine and report has."""
