"""An app as its own users and the public see it."""
