"""Trees that grow as a table goes by: the member of auto that reads columns."""
