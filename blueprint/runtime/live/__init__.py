"""An app's live database, which holds real rows and is kept."""
