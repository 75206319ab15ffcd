"""Which models a workspace uses, and charging it for their calls."""
