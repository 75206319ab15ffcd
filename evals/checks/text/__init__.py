"""Finding text in a reply as a reader would, however it is formatted."""
