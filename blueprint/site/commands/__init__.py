"""The commands that start and operate a site. They import models only once they have loaded Django."""
