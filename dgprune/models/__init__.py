"""What a user can ask to run. Models are immutable descriptions: they hold no data and learn nothing."""
