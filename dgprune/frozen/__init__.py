"""Engines that forecast from what another has learned, and learn nothing. They read its trees in place."""
